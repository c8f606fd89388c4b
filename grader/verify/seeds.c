// A class is graded with a random seed, so a solution must be right on all of them. One that rounds
// a little differently from sequential.c may pass on some and fail on others.
#include "judge/case_runs.h"
#include "judge/speed.h"
#include "verify/checks.h"

enum { MORE_SEEDS = 20 };

// For each case, in values and warp instructions. Most go to the reference: it stands for what the
// cases ask, and the others mostly do its arithmetic.
static const double REFERENCE_WORK = 8e6, OTHER_WORK = 2e5;

static json_t *try_seeds(const JudgeRequest *request, double work, GError **error)
{
    const Assignment *assignment = request->assignment;
    CompileRequest order = {.sources = (const char *[]){request->source, NULL},
                            .entry = assignment,
                            .arch = assignment->arch,
                            .gpu_arch = speed_estimate_arch(assignment)};
    g_autofree char *oracle = oracle_build(assignment, &request->workshop, error);
    g_autoptr(Program) program = oracle ? compile(&request->workshop, &order, error) : NULL;
    return program ? case_runs_reseeded(request, program, oracle, MORE_SEEDS, work, error) : NULL;
}

json_t *seeds_try(const JudgeRequest *request, FileRole role, const json_t *result)
{
    const char *key = member_text(result, "evidence_key");
    if (role == FILE_SKELETON || role == FILE_WRONG || !*key ||
        strcmp(member_text(result, "verdict"), "correct") != 0)
        return NULL;
    double work = role == FILE_REFERENCE ? REFERENCE_WORK : OTHER_WORK;
    g_autofree char *path =
        g_strdup_printf("%s/seeds/%s-%.0f.json", request->workshop.cache, key, work);
    g_autoptr(GError) error = NULL;
    json_t *found = read_sealed_json(path);
    if (!found && (found = try_seeds(request, work, &error)))
        write_sealed_json(path, found, NULL); // if that fails, they are tried again
    return found ?: json_pack("{so}", "fault", json_text(error->message));
}

void check_seeds(json_t *check, const json_t *found)
{
    const json_t *failure = json_object_get(found, "failure");
    if (json_object_get(found, "fault")) {
        check_problem(check, "%s", member_text(found, "fault"));
        json_object_set_new(check, "fault", json_true());
    } else if (failure) {
        check_problem(check,
                      "It passes on one seed and fails on another, so a student's grade would "
                      "depend on luck. `check --seed %.0f` shows it, at %s: %s\nIf that is only "
                      "rounding, widen the tolerance.",
                      member_number(found, "seed"), member_text(failure, "label"),
                      member_text(failure, "message"));
    }
}
