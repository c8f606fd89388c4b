// Whether an assignment's cases tell right from wrong. No kernel runs here: answers are made from
// what sequential.c writes, and go through the comparison that a submission's would.
#include "judge/cases.h"
#include "verify/checks.h"

typedef struct {
    Workload *workload;
    const Workload *other; // the same case, on other inputs
    const Oracle *reordered;
} Bench;

// Each puts an answer into `got`, which starts as the right one. False where it has no meaning.
typedef bool Answer(const Bench *bench);

static void copy_results(const Workload *workload, void *const *from)
{
    for (int i = 0; i < workload->assignment->argument_count; i++)
        if (argument_is_result(&workload->assignment->arguments[i]))
            memcpy(workload->got[i], from[i], workload->of->bindings[i].bytes);
}

static bool answer_unchanged(const Bench *bench)
{
    copy_results(bench->workload, bench->workload->before);
    return true;
}

static bool answer_zeros(const Bench *bench)
{
    const Workload *workload = bench->workload;
    for (int i = 0; i < workload->assignment->argument_count; i++)
        if (argument_is_result(&workload->assignment->arguments[i]))
            memset(workload->got[i], 0, workload->of->bindings[i].bytes);
    return true;
}

static bool answer_stale(const Bench *bench)
{
    const Assignment *assignment = bench->workload->assignment;
    bool has_input = false;
    for (int i = 0; i < assignment->argument_count; i++)
        has_input |= assignment->arguments[i].role == ROLE_INPUT ||
                     assignment->arguments[i].role == ROLE_INOUT;
    copy_results(bench->workload, bench->other->want);
    return has_input;
}

static bool answer_too_large(const Bench *bench)
{
    const Workload *workload = bench->workload;
    bool floating = false;
    for (int i = 0; i < workload->assignment->argument_count; i++) {
        const Argument *argument = &workload->assignment->arguments[i];
        if (!argument_is_result(argument) || argument->type < WG_FLOAT)
            continue;
        floating = true;
        for (size_t at = 0; at < workload->of->bindings[i].count; at++)
            if (argument->type == WG_FLOAT)
                ((float *)workload->got[i])[at] *= 1.25f;
            else
                ((double *)workload->got[i])[at] *= 1.25;
    }
    return floating;
}

// What `oracle` makes of the same inputs, where outputs and scratch start with other junk.
static void solve_again(const Bench *bench, const Oracle *oracle)
{
    Workload again = *bench->workload;
    again.oracle = oracle;
    for (int i = 0; i < again.assignment->argument_count; i++) {
        Role role = again.assignment->arguments[i].role;
        again.want[i] = again.got[i];
        if (role == ROLE_OUTPUT || role == ROLE_SCRATCH)
            again.before[i] = bench->other->before[i];
    }
    workload_solve(&again);
}

static bool answer_again(const Bench *bench)
{
    solve_again(bench, bench->workload->oracle);
    return true;
}

static bool answer_reordered(const Bench *bench)
{
    const Workload *workload = bench->workload;
    solve_again(bench, bench->reordered);
    for (int i = 0; i < workload->assignment->argument_count; i++)
        if (argument_is_result(&workload->assignment->arguments[i]) &&
            memcmp(workload->got[i], workload->want[i], workload->of->bindings[i].bytes) != 0)
            return true;
    return false;
}

static const struct {
    Answer *answer;
    const char *name, *remedy;
} HONEST[] =
    {
        {answer_again, "What sequential.c writes",
         "It must write every output value, leave the inputs alone, and never give NaN."},
        {answer_reordered, "sequential.c with its sums in another order",
         "A kernel cannot keep the order, so widen the tolerance. The error of a sum grows with "
         "its "
         "length: try {relative: 1e-5, absolute: 1e-6 * LENGTH} for float."},
},
  LAZY[] = {
      {answer_unchanged, "Output that is left unchanged", "Tighten the tolerance, or accept.c."},
      {answer_zeros, "Output of all zeros", "Tighten the tolerance, or widen the inputs' fill."},
      {answer_stale, "The answer to other inputs",
       "Tighten the tolerance, or widen the inputs' fill."},
      {answer_too_large, "Output that is 25% too large", "Tighten the tolerance, or accept.c."},
};

static bool give(Answer *answer, const Bench *bench)
{
    const Workload *workload = bench->workload;
    for (int i = 0; i < workload->assignment->argument_count; i++)
        if (workload->got[i])
            memcpy(workload->got[i], workload->want[i], workload->of->bindings[i].bytes);
    return answer(bench);
}

// Gives whether the order of sums changed any bit.
static bool admit_honest(json_t *check, const Bench *bench)
{
    bool differed = false;
    for (size_t i = 0; i < G_N_ELEMENTS(HONEST); i++) {
        if (json_array_size(json_object_get(check, "problems")) || !give(HONEST[i].answer, bench))
            continue;
        differed |= HONEST[i].answer == answer_reordered;
        g_autoptr(json_t) mismatch = workload_compare(bench->workload);
        if (mismatch)
            check_problem(check, "%s fails at %s. %s %s", HONEST[i].name,
                          bench->workload->of->label, member_text(mismatch, "message"),
                          HONEST[i].remedy);
    }
    return differed;
}

// A small case may be too small to tell, and then has no weight. The largest must tell.
static void refuse_lazy(json_t *check, const Bench *bench)
{
    const char *label = bench->workload->of->label;
    for (size_t i = 0; i < G_N_ELEMENTS(LAZY); i++) {
        if (!give(LAZY[i].answer, bench))
            continue;
        g_autoptr(json_t) mismatch = workload_compare(bench->workload);
        if (!mismatch)
            check_problem(check, "%s passes at %s. %s", LAZY[i].name, label, LAZY[i].remedy);
    }
    if (!json_array_size(json_object_get(check, "problems")) && workload_trivial(bench->workload))
        check_problem(check, "A plain copy of an input passes at %s, so that case has no weight.",
                      label);
}

static Workload *solved(const Assignment *assignment, const Case *of, const Oracle *oracle,
                        uint64_t seed)
{
    Workload *workload = workload_new(assignment, of, oracle);
    workload_fill(workload, seed);
    workload_solve(workload);
    return workload;
}

static void try_answers(json_t *honest, json_t *lazy, const Assignment *assignment,
                        const Oracle *oracle, const Oracle *reordered, uint32_t seed)
{
    const Case *largest = &assignment->cases[0];
    for (int i = 1; i < assignment->case_count; i++)
        if (case_values(assignment, &assignment->cases[i]) > case_values(assignment, largest))
            largest = &assignment->cases[i];
    bool differed = false;
    for (int i = 0; i < assignment->case_count + (assignment->efficiency_case != NULL); i++) {
        const Case *of = case_at(assignment, i);
        g_autoptr(Workload) workload = solved(assignment, of, oracle, wg_random(seed, 2 * i));
        g_autoptr(Workload) other = solved(assignment, of, oracle, wg_random(seed, 2 * i + 1));
        Bench bench = {workload, other, reordered};
        differed |= admit_honest(honest, &bench);
        if (of == largest || (of == assignment->efficiency_case &&
                              !json_array_size(json_object_get(lazy, "problems"))))
            refuse_lazy(lazy, &bench);
    }
    json_object_set_new(
        honest, "summary",
        json_string(differed ? "sums in another order" : "the order of sums changes nothing"));
    json_object_set_new(lazy, "summary", json_string("zeros, copies, stale and unchanged output"));
}

void check_cases(json_t *checks, const Assignment *assignment, const Workshop *workshop,
                 uint32_t seed)
{
    json_t *honest = check_new("the cases admit honest answers");
    json_t *lazy = check_new("the cases refuse lazy answers");
    g_autoptr(GError) error = NULL;
    g_autofree char *path = oracle_build(assignment, workshop, &error);
    g_autofree char *other_path =
        path ? oracle_build_reordered(assignment, workshop, &error) : NULL;
    Oracle *oracle = other_path ? oracle_open(path, &error) : NULL;
    Oracle *reordered = oracle ? oracle_open(other_path, &error) : NULL;
    if (reordered) {
        try_answers(honest, lazy, assignment, oracle, reordered, seed);
    } else {
        for (json_t **check = (json_t *[]){honest, lazy, NULL}; *check; check++) {
            check_problem(*check, "%s", error->message);
            json_object_set_new(*check, "fault", json_true());
        }
    }
    oracle_free(oracle);
    oracle_free(reordered);
    json_array_append_new(checks, honest);
    json_array_append_new(checks, lazy);
}
