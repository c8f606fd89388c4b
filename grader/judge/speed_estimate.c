// speed_estimate(): from the cost model's evidence for a file and the reference to a result's
// "speed".
#include <math.h>

#include "estimate/profile.h"
#include "judge/speed_job.h"
#include "judge/speed_trial.h"
#include "judge/stage.h"

// Nothing checks the output of a sampled run. So a file that leaves most of a large array alone,
// where the reference does not, gets no estimate.
static const double LEAST_USED = 0.3, LARGE_BYTES = 1 << 20;

typedef struct {
    const SpeedRequest *speed;
    json_t *gpu;
    int case_index;
    const Program *program;
} Task;

int speed_estimate_arch(const Assignment *assignment)
{
    GpuProfile gpu;
    return assignment->speed_case_count && profile_load(assignment->course->gpu, &gpu, NULL)
               ? (int)gpu.arch
               : 0;
}

static json_t *run_stage(const Task *task)
{
    const JudgeRequest *request = task->speed->request;
    g_autoptr(json_t) job = json_pack("{si sO}", "case", task->case_index, "gpu", task->gpu);
    g_autoptr(GError) error = NULL;
    SandboxOutcome outcomes[MAX_STAGE_PROGRAMS];
    json_t *evidence = stage_run(&(StageSpec){.command = "estimate-case",
                                              .job = job,
                                              .assignment = request->assignment,
                                              .workshop = &request->workshop,
                                              .oracle = task->speed->oracle,
                                              .programs = {task->program}},
                                 outcomes, &error);
    for (int i = 0; i < MAX_STAGE_PROGRAMS; i++)
        g_free(outcomes[i].output);
    return evidence ?: json_pack("{so sb}", "reason", json_text(error->message), "retry", true);
}

static char *record_path(const Task *task)
{
    const JudgeRequest *request = task->speed->request;
    g_autofree char *gpu = json_format(task->gpu);
    g_autofree char *key =
        g_strdup_printf("%s\n%s\n%s\n%s\n%s\n%s", tool_identity(), task->program->folder,
                        task->speed->oracle, request->assignment->evidence_hash,
                        request->assignment->speed_cases[task->case_index].label, gpu);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    return g_strdup_printf("%s/estimates/%s.json", request->workshop.cache, hash);
}

// Evidence belongs to the program, whatever the seed, so a class works the reference's out once.
static void *find_evidence(void *data)
{
    g_autofree char *path = record_path(data);
    json_t *evidence = json_load_file(path, 0, NULL);
    if (!evidence) {
        evidence = run_stage(data);
        if (!member_flag(evidence, "retry"))
            write_json(path, evidence, NULL); // if that fails, it is worked out again
    }
    return evidence;
}

static const char *neglected_argument(const Assignment *assignment, const Case *of,
                                      const json_t *own, const json_t *reference)
{
    for (int i = 0; i < assignment->argument_count; i++) {
        const Argument *argument = &assignment->arguments[i];
        double expected =
            reference ? json_number_value(json_array_get(json_object_get(reference, "used"), i))
                      : argument->role == ROLE_OUTPUT;
        if (argument->role != ROLE_SCRATCH && (double)of->bindings[i].bytes >= LARGE_BYTES &&
            json_number_value(json_array_get(json_object_get(own, "used"), i)) <
                LEAST_USED * expected)
            return argument->name;
    }
    return NULL;
}

// Says in `result` why this evidence gives no estimate, or else gives false.
static bool explain_absence(json_t *result, const Task *task, const json_t *own,
                            const json_t *reference)
{
    const Assignment *assignment = task->speed->request->assignment;
    const Case *of = &assignment->speed_cases[task->case_index];
    const char *reason = member_text(own, "reason"), *theirs = member_text(reference, "reason");
    const char *neglected = neglected_argument(assignment, of, own, reference);
    if (!*reason && !*theirs && !neglected)
        return false;
    g_autofree char *text =
        *reason   ? g_strdup_printf("there is no estimate for %s: %s", of->label, reason)
        : *theirs ? g_strdup_printf("there is no estimate of the reference: %s", theirs)
                  : g_strdup_printf("there is no estimate for %s: it seems to leave most of %s "
                                    "untouched",
                                    of->label, neglected);
    g_autofree char *sentence = as_sentence(text);
    json_object_set_new(result, "reason", json_text(sentence));
    if (member_flag(own, "retry") || member_flag(reference, "retry"))
        json_object_set_new(result, "retry", json_true());
    return true;
}

// The model is good to a few digits at best, and rounding hides a C library's last bit.
static void set_times(json_t *object, double own, double reference)
{
    own = round(own * 10) / 10, reference = round(reference * 10) / 10;
    bool both = own > 0 && reference > 0;
    json_object_update_new(
        object, json_pack("{sf so so}", "time_us", own, "reference_time_us",
                          both ? json_real(reference) : json_null(), "speedup",
                          both ? json_real(round(reference / own * 1e4) / 1e4) : json_null()));
}

// A handout has no reference, only its share of the speed of a copy.
static double time_by_copy(const GpuProfile *gpu, const Assignment *assignment, const Case *of)
{
    double bytes = (double)(case_bytes_in(assignment, of) + case_bytes_out(assignment, of));
    double share = assignment->reference_copy_share;
    return share > 0 ? (gpu->first_launch + bytes / gpu->dram_bytes) / 1e3 / share : 0;
}

static bool add_case(json_t *result, const GpuProfile *gpu, Task own_task)
{
    const SpeedRequest *speed = own_task.speed;
    const Case *of = &speed->request->assignment->speed_cases[own_task.case_index];
    Task their_task = own_task;
    their_task.program = speed->reference;
    bool beside = speed->reference && speed->request->jobs > 1 &&
                  strcmp(speed->reference->folder, speed->submission->folder) != 0;
    GThread *thread = beside ? g_thread_new("reference", find_evidence, &their_task) : NULL;
    g_autoptr(json_t) own = find_evidence(&own_task);
    g_autoptr(json_t) theirs = thread             ? g_thread_join(thread)
                               : speed->reference ? find_evidence(&their_task)
                                                  : NULL;
    if (explain_absence(result, &own_task, own, theirs))
        return false;
    json_t *entry =
        json_pack("{ss sO}", "label", of->label, "limit", json_object_get(own, "limit"));
    set_times(entry, member_number(own, "time_us"),
              theirs ? member_number(theirs, "time_us")
                     : time_by_copy(gpu, speed->request->assignment, of));
    json_array_append_new(json_object_get(result, "cases"), entry);
    return true;
}

static void conclude(json_t *result)
{
    const json_t *cases = json_object_get(result, "cases"), *slowest = json_array_get(cases, 0);
    double own = 1, reference = 1, root = 1 / (double)json_array_size(cases);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *entry = json_array_get(cases, i);
        own *= pow(member_number(entry, "time_us"), root);
        reference *= pow(member_number(entry, "reference_time_us"), root);
        if (member_number(entry, "speedup") < member_number(slowest, "speedup"))
            slowest = entry;
    }
    set_times(result, own, reference);
    json_object_set(result, "limit", json_object_get(slowest, "limit"));
    json_object_set_new(result, "source", json_string("estimated"));
}

json_t *speed_estimate(const SpeedRequest *speed)
{
    const Assignment *assignment = speed->request->assignment;
    json_t *result = json_pack("{ss sn sn sn s[]}", "source", "none", "speedup", "time_us",
                               "reference_time_us", "cases");
    g_autoptr(GError) error = NULL;
    GpuProfile gpu;
    if (!profile_load(assignment->course->gpu, &gpu, &error)) {
        json_object_set_new(result, "reason",
                            json_textf("There is no estimate: %s.", error->message));
        return result;
    }
    json_object_set_new(result, "gpu", json_text(gpu.name));
    if (!speed->reference)
        json_object_set_new(result, "indication", json_true());
    g_autoptr(json_t) figures = profile_to_json(&gpu);
    for (int i = 0; i < assignment->speed_case_count; i++)
        if (!add_case(result, &gpu, (Task){speed, figures, i, speed->submission}))
            return result;
    conclude(result);
    return result;
}
