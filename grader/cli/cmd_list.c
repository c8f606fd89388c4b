// `list`: the exercises, with the latest result of each, and what to do next.
#include "cli/progress.h"
#include "report/terminal.h"

static gboolean check_first, names_only;

typedef struct {
    const char *sign;
    Ink ink;
    char *words;
    bool done;
} Standing;

static bool is_current(const Assignment *assignment, const json_t *result)
{
    g_autofree char *hash = source_hash(assignment->skeleton, NULL);
    return g_strcmp0(hash, member_text(json_object_get(result, "source"), "sha256")) == 0;
}

static Standing standing_of(const Assignment *assignment, const json_t *result)
{
    const char *verdict = member_text(result, "verdict");
    if (!result)
        return (Standing){"○", INK_DIM, g_strdup("not checked yet"), false};
    if (json_is_object(json_object_get(result, "source")) && !is_current(assignment, result))
        return (Standing){"…", INK_WARN, g_strdup("changed since its last check"), false};
    if (strcmp(verdict, "not-attempted") == 0)
        return (Standing){"○", INK_DIM, g_strdup("not attempted"), false};
    if (result_complete(result))
        return (Standing){"✓", INK_GOOD, g_strdup("done"), true};
    if (strcmp(verdict, "correct") != 0)
        return (Standing){"✗", INK_BAD, g_strdup(verdict), false};

    size_t i, met = 0;
    const json_t *targets = json_object_get(result, "targets"), *target;
    json_array_foreach (targets, i, target)
        met += member_flag(target, "met");
    return (Standing){
        "◐", INK_WARN,
        g_strdup_printf("correct, %zu of %zu targets met", met, json_array_size(targets)), false};
}

static void print_row(const Assignment *assignment, const json_t *result, const Standing *standing,
                      int name_width, int title_width)
{
    print_ink(stdout, standing->ink, "  %s ", standing->sign);
    print_ink(stdout, INK_BOLD, "%-*s  ", name_width, assignment->name);
    print_ink(stdout, INK_PLAIN, "%s%*s  ", assignment->title,
              title_width - (int)g_utf8_strlen(assignment->title, -1), "");
    if (json_is_number(json_object_get(result, "score")))
        printf("%6g", member_number(result, "score"));
    else
        printf("%6s", "-");
    printf(" / %-3g%s  ", assignment_max_score(assignment),
           member_flag(result, "provisional") ? "*" : " ");
    print_ink(stdout, standing->ink, "%s\n", standing->words);
}

static void print_progress(const Course *course)
{
    int name_width = 0, title_width = 0, done = 0;
    for (int i = 0; i < course->assignment_count; i++) {
        name_width = MAX(name_width, (int)strlen(course->assignments[i].name));
        title_width = MAX(title_width, g_utf8_strlen(course->assignments[i].title, -1));
    }
    const char *next = NULL;
    bool provisional = false;
    for (int i = 0; i < course->assignment_count; i++) {
        const Assignment *assignment = &course->assignments[i];
        g_autoptr(json_t) result = progress_load(assignment, ".json");
        Standing standing = standing_of(assignment, result);
        print_row(assignment, result, &standing, name_width, title_width);
        g_free(standing.words);
        done += standing.done;
        provisional |= member_flag(result, "provisional");
        if (!next && !standing.done)
            next = assignment->name;
    }
    printf("\n%d of %d done.%s\n", done, course->assignment_count,
           provisional ? " * The speed points are still to come, from a GPU." : "");
    if (next)
        printf("Next: read exercises/%s/README.md, edit %s.cu beside it, and run `warpgrade check "
               "%s`.\n",
               next, next, next);
}

// Gives STATUS_FAULT if the grader failed on any exercise.
static int check_all(const Course *course)
{
    int status = STATUS_DONE;
    g_autoptr(json_t) results = progress_judge_all(course, cli_options.device);
    for (int i = 0; i < course->assignment_count; i++) {
        const json_t *result = json_array_get(results, i);
        progress_save(&course->assignments[i], ".json", result);
        if (strcmp(member_text(result, "verdict"), "grader-error") == 0) {
            print_ink(stderr, INK_BAD, "%s: %s\n", course->assignments[i].name,
                      member_text(result, "message"));
            status = STATUS_FAULT;
        }
    }
    return status;
}

static int run(char **words G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Course) course = course_load(cli_options.course, &error);
    if (!course)
        return cli_fail(error);
    if (names_only) {
        for (int i = 0; i < course->assignment_count; i++)
            puts(course->assignments[i].name);
        return STATUS_DONE;
    }
    print_ink(stdout, INK_BOLD, "%s\n\n", course->title);
    fflush(stdout);
    int status = check_first ? check_all(course) : STATUS_DONE;
    print_progress(course);
    return status;
}

const Command command_list = {
    .name = "list",
    .operands = "",
    .audience = FOR_STUDENTS,
    .summary = "Show the exercises and your progress",
    .examples = "  warpgrade list\n"
                "  warpgrade list --check\n",
    .options = (const GOptionEntry[]){{"check", 0, 0, G_OPTION_ARG_NONE, &check_first,
                                       "Check every exercise first", NULL},
                                      {"names", 0, 0, G_OPTION_ARG_NONE, &names_only,
                                       "Print the names alone, one a line", NULL},
                                      {0}},
    .shared = TAKES_COURSE | TAKES_DEVICE | TAKES_JOBS | TAKES_SANDBOX,
    .run = run,
};
