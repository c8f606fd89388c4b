// `hint`: one hint at a time, chosen by what is failing now.
#include "cli/progress.h"
#include "report/terminal.h"

// What is failing, the most urgent first, in the words of a hint's `when`.
typedef struct {
    GPtrArray *occasions;
    const json_t *finding, *target; // the first of each that is to blame, or NULL
} Trouble;

static void add_occasion(Trouble *trouble, const char *occasion)
{
    if (!g_ptr_array_find_with_equal_func(trouble->occasions, occasion, g_str_equal, NULL))
        g_ptr_array_add(trouble->occasions, (void *)occasion);
}

static void add_findings(Trouble *trouble, const json_t *result, const char *severity)
{
    size_t i;
    const json_t *finding;
    json_array_foreach (json_object_get(result, "findings"), i, finding) {
        if (strcmp(member_text(finding, "severity"), severity) != 0)
            continue;
        add_occasion(trouble, member_text(finding, "kind"));
        if (!trouble->finding)
            trouble->finding = finding;
    }
}

// A target that waits for another gets no hint yet: its turn comes when that one is met.
static void add_targets(Trouble *trouble, const json_t *result, bool waiting)
{
    size_t i;
    const json_t *target;
    json_array_foreach (json_object_get(result, "targets"), i, target) {
        if (member_flag(target, "met") ||
            (json_array_size(json_object_get(target, "blocked_by")) > 0) != waiting)
            continue;
        add_occasion(trouble, member_text(target, "metric"));
        if (!trouble->target)
            trouble->target = target;
    }
}

static void find_trouble(Trouble *trouble, const json_t *result)
{
    const char *verdict = member_text(result, "verdict");
    const json_t *speed = json_object_get(json_object_get(result, "parts"), "speed");
    if (strcmp(verdict, "correct") != 0) {
        add_findings(trouble, result, "error");
        add_occasion(trouble, verdict);
    } else if (!result_complete(result)) {
        add_targets(trouble, result, false);
        if (!trouble->target)
            add_targets(trouble, result, true);
        add_findings(trouble, result, "warning");
    } else {
        if (member_number(speed, "score") < member_number(speed, "max"))
            add_occasion(trouble, "speed");
        add_occasion(trouble, verdict);
    }
}

static GPtrArray *hints_for(const Assignment *assignment, const Trouble *trouble)
{
    GPtrArray *hints = g_ptr_array_new();
    for (unsigned i = 0; i <= trouble->occasions->len; i++) {
        // The last round takes the hints that always apply.
        const char *occasion = i < trouble->occasions->len ? trouble->occasions->pdata[i] : NULL;
        for (int j = 0; j < assignment->hint_count; j++)
            if (g_strcmp0(assignment->hints[j].when, occasion) == 0)
                g_ptr_array_add(hints, (void *)assignment->hints[j].text);
    }
    return hints;
}

static void print_trouble(const json_t *result, const Trouble *trouble, const char *source)
{
    g_autofree char *whole = g_canonicalize_filename(source, NULL);
    g_autofree char *folder = g_path_get_dirname(whole);
    g_autofree char *file = g_canonicalize_filename(member_text(trouble->finding, "file"), folder);
    const char *name = member_text(result, "assignment");
    if (trouble->target)
        print_ink(stdout, INK_WARN, "%s is correct, but misses its %s target.\n", name,
                  member_text(trouble->target, "metric"));
    else if (member_number(trouble->finding, "line") > 0)
        print_ink(stdout, INK_BAD, "%s:%.0f: %s\n", file, member_number(trouble->finding, "line"),
                  member_text(trouble->finding, "message"));
    else if (result_complete(result))
        print_ink(stdout, INK_GOOD, "%s is correct, and meets every efficiency target.\n", name);
    else
        print_ink(stdout, INK_BAD, "%s: %s\n", name, member_text(result, "message"));
}

// Prints the first hint that the student has not seen, or all of them once there is none left.
static void print_next(const Assignment *assignment, const GPtrArray *hints)
{
    g_autoptr(json_t) record = progress_load(assignment, ".hints.json");
    if (!json_is_object(json_object_get(record, "seen"))) {
        json_decref(record);
        record = json_pack("{si so}", "format", 1, "seen", json_object());
    }
    json_t *seen = json_object_get(record, "seen");
    unsigned next = 0;
    while (next < hints->len && json_object_get(seen, hints->pdata[next]))
        next++;

    bool all = next == hints->len;
    for (unsigned i = all ? 0 : next; i < (all ? hints->len : next + 1); i++) {
        print_ink(stdout, INK_BOLD, "\nHint %u of %u\n", i + 1, hints->len);
        print_wrapped(stdout, 2, hints->pdata[i]);
        json_object_set_new(seen, hints->pdata[i], json_true());
    }
    if (next + 1 < hints->len)
        print_ink(stdout, INK_DIM, "\nAsk again for the next one.\n");
    else if (all)
        print_ink(stdout, INK_DIM,
                  "\nThere are no more for this. `warpgrade check %s` has the "
                  "details.\n",
                  assignment->name);
    progress_save(assignment, ".hints.json", record);
}

static int run(char **words)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Course) course = course_load(cli_options.course, &error);
    JudgeRequest request;
    if (!course || !cli_own_request(course, words[0], words[1], &request, &error))
        return cli_fail(error);
    g_autoptr(json_t) full = judge(&request), result = result_for_student(full);
    if (strcmp(member_text(result, "verdict"), "grader-error") == 0) {
        fail_fault(&error, "%s", member_text(result, "message"));
        return cli_fail(error);
    }
    if (!words[1])
        progress_save(request.assignment, ".json", result);

    g_autoptr(GPtrArray) occasions = g_ptr_array_new();
    Trouble trouble = {.occasions = occasions};
    find_trouble(&trouble, result);
    print_trouble(result, &trouble, request.source);
    g_autoptr(GPtrArray) hints = hints_for(request.assignment, &trouble);
    if (hints->len) {
        print_next(request.assignment, hints);
    } else if (*member_text(trouble.finding, "fix")) {
        putchar('\n');
        print_wrapped(stdout, 2, member_text(trouble.finding, "fix"));
    } else if (!result_complete(result)) {
        printf("\nThe course has no hint for this. See exercises/%s/README.md, and `warpgrade "
               "check %s`.\n",
               request.assignment->name, request.assignment->name);
    }
    return STATUS_DONE;
}

const Command command_hint = {
    .name = "hint",
    .operands = "NAME [FILE]",
    .audience = FOR_STUDENTS,
    .summary = "Give the next hint for what is failing now",
    .examples = "  warpgrade hint transpose\n",
    .shared = TAKES_COURSE | TAKES_DEVICE | TAKES_JOBS | TAKES_SANDBOX,
    .min_operands = 1,
    .max_operands = 2,
    .run = run,
};
