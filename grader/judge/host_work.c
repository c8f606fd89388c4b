#include "judge/host_work.h"

enum {
    FEW_BYTES = 64, // this much data is a handful of numbers
    FEW_CHANGES = 8,
    SLIGHT_SHARE = 16,      // inputs this many times smaller than the results are only parameters
    CONVERGENCE_SHARE = 64, // a loop may read this share of the inputs back after every launch
};

// Zeros, or one of the scalars, may go to the device for many reasons.
static bool is_commonplace(const Workload *workload, int index)
{
    const Assignment *assignment = workload->assignment;
    const Binding *bindings = workload->of->bindings;
    double first = wg_value(workload->got[index], assignment->arguments[index].type, 0);
    for (int i = 0; bindings[index].count == 1 && i < assignment->argument_count; i++)
        if (assignment->arguments[i].role == ROLE_SCALAR &&
            (float)bindings[i].value == (float)first)
            return true;
    return bindings[index].bytes < sizeof(uint32_t) ||
           count_changes(workload->got[index], bindings[index].bytes, &(uint64_t){0}) == 0;
}

static bool holds(const GByteArray *all, const void *part, uint64_t length)
{
    for (uint64_t at = 0; at + length <= all->len; at += sizeof(uint32_t))
        if (memcmp(all->data + at, part, length) == 0)
            return true;
    return false;
}

// Whether the host gave the device the very results, or null where that would tell nothing.
static json_t *results_were_given(const Workload *workload, const Uploads *uploads)
{
    json_t *given = json_null();
    for (int i = 0; i < workload->assignment->argument_count; i++) {
        if (!argument_is_result(&workload->assignment->arguments[i]) || is_commonplace(workload, i))
            continue;
        if (!holds(uploads->small, workload->got[i], workload->of->bindings[i].bytes))
            return json_false();
        given = json_true();
    }
    return given;
}

json_t *host_work_facts(const Workload *workload, const Uploads *uploads, const json_t *metrics)
{
    uint64_t changes = 0;
    for (int i = 0; i < workload->assignment->argument_count; i++)
        if (argument_is_result(&workload->assignment->arguments[i]))
            changes +=
                count_changes(workload->got[i], workload->of->bindings[i].bytes, &(uint64_t){0});
    bool stores = member_number(metrics, "global_store_requests") > 0 ||
                  member_number(metrics, "global_atomic_requests") > 0;
    return json_pack(
        "{sf sf sb sf sf sf sf so}", "down", member_number(metrics, "device_to_host_bytes"),
        "launches", member_number(metrics, "launches"), "kernels_store", stores, "up",
        (double)uploads->copied.bytes, "mapped", (double)uploads->mapped.bytes, "up_changes",
        (double)(uploads->copied.changes + uploads->mapped.changes), "result_changes",
        (double)changes, "given", results_were_given(workload, uploads));
}

static const json_t *facts_of(const CaseRun *run)
{
    return json_object_get(run->evidence, "host");
}

static bool counts(const CaseRun *run)
{
    return member_flag(run->outcome, "passed") && member_number(run->outcome, "weight");
}

// What is known of the runs together.
typedef struct {
    const Assignment *assignment;
    bool all_pass;
    bool always_given; // one result may equal its starting value by chance, but not every one
} Inquiry;

static json_t *inputs_went_down(const Inquiry *inquiry, const CaseRun *run, double inputs,
                                double results)
{
    const json_t *facts = facts_of(run);
    double down = member_number(facts, "down");
    // The efficiency case is sized for the plain rule. Any other may take thousands of iterations.
    bool trickled = run->index < inquiry->assignment->case_count &&
                    down < member_number(facts, "launches") * inputs / CONVERGENCE_SHARE;
    // Code that is being debugged often copies everything down to print it, and needs its feedback.
    bool came_back = member_number(facts, "up") + member_number(facts, "mapped") > results / 2 ||
                     member_flag(facts, "given");
    if (down <= inputs / 2 || trickled || !(inquiry->all_pass || came_back))
        return NULL;
    return json_textf("%.0f bytes are copied to the host, or put in pinned or managed memory, and "
                      "the inputs have %.0f. The work may be done there, so a person must look. "
                      "Remove any large debugging copy.",
                      down, inputs);
}

static json_t *results_came_up(const Inquiry *inquiry, const CaseRun *run, double inputs,
                               double results)
{
    const json_t *facts = facts_of(run);
    double down = member_number(facts, "down");
    // What the device itself put in pinned or managed memory does not come from the host.
    double up = member_number(facts, "up") + MAX(member_number(facts, "mapped") - down, 0);
    // The host may finish what kernels have begun, as when it adds up their partial sums.
    bool finishes = down > inputs && results <= SMALL_UPLOAD_BYTES;
    // Filling an array with one starting value makes hardly any changes.
    bool in_bulk = results > FEW_BYTES && up > results / 2 &&
                   member_number(facts, "up_changes") >
                       MAX(member_number(facts, "result_changes") / 2, FEW_CHANGES);
    bool given = member_flag(facts, "given") && inquiry->always_given;
    bool no_kernel = !member_flag(facts, "kernels_store") && up > 0;
    return no_kernel || (!finishes && (in_bulk || given))
               ? json_string("its values are copied to the device from the host, or passed to a "
                             "kernel ready-made. The work may be done on the host, so a person "
                             "must look.")
               : NULL;
}

static json_t *weigh(const Inquiry *inquiry, const CaseRun *run)
{
    const Case *of = case_at(inquiry->assignment, run->index);
    double inputs = (double)case_bytes_in(inquiry->assignment, of);
    double results = (double)case_bytes_out(inquiry->assignment, of);
    bool parameters_only = inputs <= FEW_BYTES || inputs * SLIGHT_SHARE < results;
    g_autoptr(json_t) reason =
        (parameters_only ? results_came_up : inputs_went_down)(inquiry, run, inputs, results);
    return reason ? json_textf("The output is right%s, but %s",
                               inquiry->all_pass ? "" : " in some cases", json_string_value(reason))
                  : NULL;
}

json_t *host_work_reason(const Assignment *assignment, const CaseRun *runs, int count)
{
    Inquiry inquiry = {assignment, .all_pass = true, .always_given = true};
    const CaseRun *largest = NULL, *efficiency = NULL;
    for (const CaseRun *run = runs; run < runs + count; run++) {
        inquiry.all_pass &= member_flag(run->outcome, "passed");
        if (counts(run) && json_is_false(json_object_get(facts_of(run), "given")))
            inquiry.always_given = false;
        if (run->index == assignment->case_count)
            efficiency = member_flag(run->outcome, "passed") ? run : NULL;
        else if (counts(run) && (!largest || run->size > largest->size))
            largest = run;
    }
    json_t *reason = efficiency ? weigh(&inquiry, efficiency) : NULL;
    return reason || !largest ? reason : weigh(&inquiry, largest);
}
