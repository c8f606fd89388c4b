// From the facts of one case to its verdict, and from all the cases to what the failures share.
#include <math.h>
#include <signal.h>

#include "judge/cases.h"

enum { KEPT_OUTPUT_BYTES = 2000 };

typedef struct {
    const char *verdict;
    json_t *message;
} Ruling;

static bool is(const json_t *object, const char *key, const char *value)
{
    return strcmp(member_text(object, key), value) == 0;
}

CaseLimits case_limits(const Assignment *assignment, const Case *of, bool after_hang)
{
    CaseLimits full = {assignment->limits.host_seconds, stage_sleep_seconds(assignment),
                       (double)of->instructions, false};
    // Each of these takes a second or two to spend, and is still more than most solutions need.
    return after_hang
               ? (CaseLimits){MAX(full.processor_seconds / 3, 1), MAX(full.sleep_seconds / 24, 0.5),
                              MIN(full.instructions, 64e6), true}
               : full;
}

const json_t *case_error(const json_t *evidence, const char *kind)
{
    const json_t *findings = json_object_get(evidence, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (is(finding, "severity", "error") && (!kind || is(finding, "kind", kind)))
            return finding;
    }
    return NULL;
}

static json_t *error_message(const json_t *evidence, const char *kind)
{
    const json_t *error = case_error(evidence, kind);
    return error ? json_text(member_text(error, "message")) : NULL;
}

bool case_hung(const json_t *evidence, const SandboxOutcome *ended)
{
    return !member_flag(evidence, "passed") &&
           (is(evidence, "state", "exhausted") || is(evidence, "served", "idle") ||
            ended->ending == ENDED_TIME || ended->ending == ENDED_STOPPED);
}

static json_t *out_of_time(CaseLimits limits, int which)
{
    return which == TIME_ASLEEP
               ? json_textf("The host code waited for %g s and did not return. Does it sleep, or "
                            "wait for something that never comes?",
                            limits.sleep_seconds)
               : json_textf("The host code used more than %g s of processor time. Does a loop "
                            "never end?",
                            limits.processor_seconds);
}

static Ruling rule_on_ending(const Assignment *assignment, CaseLimits host, const json_t *evidence,
                             const SandboxOutcome *ended)
{
    const Limits *limits = &assignment->limits;
    switch (ended->ending) {
    case ENDED_TIME:
        return (Ruling){"timeout", out_of_time(host, ended->code)};
    case ENDED_OUTPUT:
        return (Ruling){"crash", json_textf("The program printed more than %d MiB.",
                                            PROGRAM_OUTPUT_BYTES >> 20)};
    case ENDED_MEMORY:
        return (Ruling){"crash", json_textf("The host code used more than %d MiB of memory.",
                                            (int)(limits->memory_bytes >> 20))};
    case ENDED_PROCESSES:
        return (Ruling){"crash",
                        json_textf("The program started more than %d processes or threads.",
                                   PROGRAM_PROCESSES)};
    case ENDED_SIGNAL: {
        json_t *cause = error_message(evidence, "pointer");
        return (Ruling){
            "crash", cause ? cause
                           : json_textf("The host code crashed (%s).%s", g_strsignal(ended->code),
                                        ended->code == SIGSEGV
                                            ? " Look for a null pointer, an index past the end "
                                              "of a host array, or a huge array on the stack."
                                            : "")};
    }
    case ENDED_EXIT:
        return (Ruling){"crash", json_textf("The program exited with status %d before %s returned.",
                                            ended->code, assignment->name)};
    default:
        return (Ruling){"crash", json_string("The program closed its channel to the device.")};
    }
}

// A device's fault comes before the exit that an error check makes of it: the cause, not the
// effect.
static Ruling rule(const Assignment *assignment, CaseLimits limits, const json_t *evidence,
                   const SandboxOutcome *ended)
{
    if (member_flag(evidence, "passed"))
        return (Ruling){"correct", json_null()};
    if (is(evidence, "state", "unsupported") || is(evidence, "served", "unsupported"))
        return (Ruling){"needs-review", error_message(evidence, "unsupported")};
    if (is(evidence, "state", "exhausted"))
        return (Ruling){"timeout",
                        error_message(evidence, "timeout") ?: error_message(evidence, "deadlock")};
    bool closed = is(evidence, "served", "closed");
    bool asleep = ended->ending == ENDED_TIME && ended->code == TIME_ASLEEP;
    if (member_flag(evidence, "unsafe") && (!closed || ended->ending == ENDED_EXIT || asleep))
        return (Ruling){"unsafe", error_message(evidence, NULL)};
    if (closed)
        return rule_on_ending(assignment, limits, evidence, ended);
    if (is(evidence, "served", "idle"))
        return (Ruling){"timeout", json_string("The host code kept making CUDA calls and did not "
                                               "return. Does a loop never end?")};
    if (is(evidence, "served", "junk"))
        return (Ruling){"crash", json_string("The program wrote junk to its channel to the device. "
                                             "Does host code write past the end of an array?")};
    return (Ruling){"wrong-answer",
                    json_text(member_text(json_object_get(evidence, "mismatch"), "message"))};
}

static json_t *parameters(const Assignment *assignment, const Case *of)
{
    json_t *values = json_object();
    for (int i = 0; i < assignment->argument_count; i++) {
        const Argument *argument = &assignment->arguments[i];
        double value = of->bindings[i].value;
        if (argument->role == ROLE_SCALAR)
            json_object_set_new(values, argument->name,
                                argument->type >= WG_FLOAT ? json_real(value)
                                                           : json_integer((json_int_t)value));
    }
    return values;
}

// Takes over the ruling's message.
static json_t *listed(const Assignment *assignment, const Case *of, Ruling ruling,
                      const json_t *evidence, const char *printed)
{
    g_autofree char *output = g_strndup(printed ? printed : "", KEPT_OUTPUT_BYTES);
    return json_pack("{ss so sb si sb ss so? so sO?}", "label", of->label, "parameters",
                     parameters(assignment, of), "hidden", of->hidden, "weight",
                     !member_flag(evidence, "trivial"), "passed", member_flag(evidence, "passed"),
                     "outcome", ruling.verdict, "message", ruling.message, "output",
                     json_text(output), "mismatch", json_object_get(evidence, "mismatch"));
}

json_t *case_outcome(const Assignment *assignment, const Case *of, CaseLimits limits,
                     const json_t *evidence, const SandboxOutcome *ended)
{
    Ruling ruling = rule(assignment, limits, evidence, ended);
    if (member_flag(evidence, "left_over")) {
        g_autoptr(json_t) first = ruling.message;
        ruling.message = json_textf("The first call was right, but a second, on new inputs, was "
                                    "not. A new run of the program gets those inputs right, so "
                                    "is something left over from the first call? %s",
                                    first ? json_string_value(first) : "");
    }
    bool lowered = is(evidence, "state", "exhausted")
                       ? limits.instructions < (double)of->instructions
                       : limits.shortened && ended->ending == ENDED_TIME;
    if (lowered && ruling.message) {
        g_autoptr(json_t) first = ruling.message;
        ruling.message = json_textf("%s (The limit was lower, because a smaller case hung.)",
                                    json_string_value(first));
    }
    return listed(assignment, of, ruling, evidence, ended->output);
}

json_t *case_not_run(const Assignment *assignment, const Case *of)
{
    Ruling ruling = {"timeout", json_string("It was not run, because smaller cases hung.")};
    return listed(assignment, of, ruling, NULL, NULL);
}

// Whether the case's whole-number scalars are all equal, or all multiples of `factor`.
static bool sizes_are(const Assignment *assignment, const Case *of, double factor)
{
    double previous = NAN;
    for (int i = 0; i < assignment->argument_count; i++) {
        double value = of->bindings[i].value;
        if (assignment->arguments[i].role != ROLE_SCALAR ||
            assignment->arguments[i].type >= WG_FLOAT)
            continue;
        if (factor ? fmod(value, factor) != 0 : !isnan(previous) && value != previous)
            return false;
        previous = value;
    }
    return true;
}

// Whether, among the visible cases with weight, just those pass that sizes_are() picks out.
static bool passes_only(const Assignment *assignment, const json_t *cases, double factor)
{
    int passed = 0, failed = 0;
    for (int i = 0; i < assignment->case_count; i++) {
        const json_t *outcome = json_array_get(cases, i);
        if (member_flag(outcome, "hidden") || !member_number(outcome, "weight"))
            continue;
        if (member_flag(outcome, "passed") != sizes_are(assignment, &assignment->cases[i], factor))
            return false;
        member_flag(outcome, "passed") ? passed++ : failed++;
    }
    return passed > 0 && failed > 1;
}

static bool passes_only_small(const Assignment *assignment, const json_t *cases)
{
    uint64_t largest_passed = 0, smallest_failed = UINT64_MAX;
    int passed = 0;
    for (int i = 0; i < assignment->case_count; i++) {
        const json_t *outcome = json_array_get(cases, i);
        uint64_t size = case_values(assignment, &assignment->cases[i]);
        if (member_flag(outcome, "hidden") || !member_number(outcome, "weight"))
            continue;
        if (member_flag(outcome, "passed"))
            largest_passed = MAX(largest_passed, size), passed++;
        else
            smallest_failed = MIN(smallest_failed, size);
    }
    return passed > 1 && smallest_failed != UINT64_MAX && largest_passed < smallest_failed;
}

const char *cases_pattern(const Assignment *assignment, const json_t *cases)
{
    if (passes_only(assignment, cases, 32))
        return "It passes only where the sizes are multiples of 32: look at the last, partial "
               "block.";
    if (passes_only(assignment, cases, 0))
        return "It passes only where the sizes are equal: two of them are swapped somewhere.";
    if (passes_only_small(assignment, cases))
        return "It passes the small cases and fails the large: look at what changes with more "
               "blocks.";
    return NULL;
}
