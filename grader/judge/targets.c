#include "judge/targets.h"

#include <math.h>

typedef struct {
    json_t *findings;
    const json_t *metrics, *work; // NULL unless the result is correct
    const char *small_case;
} Scoring;

// How one target stands by itself.
typedef struct {
    double share; // of its points; 1 only when it is met
    double graded;
    const json_t *figure; // the one behind `graded`, or NULL if that is the plain metric
    bool moved;           // it is the waste in global memory that costs points
} Standing;

static double hundredths(double value)
{
    return round(value * 100) / 100;
}

static bool is_ratio(const char *metric)
{
    return g_str_has_suffix(metric, "efficiency");
}

// A target that asks for more work or more waste can only mean the metric itself. Launches do not
// grow with the input as other counts do, and at the timed size they are part of the span.
static const json_t *figure_for(const Target *target, const json_t *work)
{
    return is_ratio(target->metric) == target->at_most || strcmp(target->metric, "launches") == 0
               ? NULL
               : json_object_get(work, target->metric);
}

static Standing standing_of(const Target *target, const Scoring *scoring)
{
    const json_t *figure = figure_for(target, scoring->work);
    const json_t *measured = figure ? json_object_get(figure, "value")
                                    : json_object_get(scoring->metrics, target->metric);
    if (!json_is_number(measured))
        return (Standing){.share = json_is_null(measured) && target->pass_if_absent, .graded = NAN};
    double value = hundredths(json_number_value(measured)), bound = hundredths(target->bound);
    Standing standing = {.graded = value, .figure = figure};
    standing.share = target->at_most ? (value <= bound ? 1 : bound / value)
                                     : (value >= bound ? 1 : value / bound);
    // Having no shared traffic is no achievement if the waste has only gone to global memory. Code
    // that has some is treated alike, or else one idle access would earn the points.
    const json_t *global = json_object_get(scoring->work, "global_traffic");
    bool unguarded = figure && is_ratio(target->metric) &&
                     !g_str_has_prefix(target->metric, "global") && !target->pass_if_absent &&
                     !*target->requires;
    if (unguarded && hundredths(member_number(global, "value")) < 100 * standing.share)
        return (Standing){hundredths(member_number(global, "value")) / 100, value, global, true};
    return standing;
}

static json_t *missed_requirements(const Assignment *assignment, const Target *target,
                                   const Scoring *scoring)
{
    json_t *missed = json_array();
    for (int i = 0; i < assignment->target_count; i++) {
        const Target *other = &assignment->targets[i];
        if (g_strv_contains(target->requires, other->metric) &&
            standing_of(other, scoring).share < 1)
            json_array_append_new(missed, json_string(other->metric));
    }
    return missed;
}

static bool same_member(const json_t *a, const json_t *b, const char *key)
{
    const json_t *x = json_object_get(a, key), *y = json_object_get(b, key);
    return x == y || json_equal(x, y);
}

static bool same_finding(const json_t *a, const json_t *b)
{
    return same_member(a, b, "kind") && same_member(a, b, "file") && same_member(a, b, "line") &&
           (json_object_get(a, "access")
                ? same_member(json_object_get(a, "access"), json_object_get(b, "access"), "kind")
                : same_member(a, b, "message"));
}

// Takes over `finding`. One that the efficiency case has shown already is marked instead. Either
// way it moves ahead of the warnings that cost nothing.
static void blame(const Scoring *scoring, json_t *finding, const char *metric)
{
    json_object_set_new(finding, "from_score", json_true());
    size_t place = 0;
    for (size_t i = 0; i < json_array_size(scoring->findings); i++) {
        json_t *other = json_array_get(scoring->findings, i);
        if (same_finding(finding, other)) {
            json_decref(finding);
            finding = json_incref(other);
            json_array_remove(scoring->findings, i);
            break;
        }
    }
    while (json_object_get(json_array_get(scoring->findings, place), "targets"))
        place++;
    if (!json_object_get(finding, "targets"))
        json_object_set_new(finding, "targets", json_array());
    json_array_append_new(json_object_get(finding, "targets"), json_string(metric));
    json_array_insert_new(scoring->findings, place, finding);
}

static void forget_blame(json_t *findings)
{
    for (size_t i = json_array_size(findings); i-- > 0;) {
        json_object_del(json_array_get(findings, i), "targets");
        if (member_flag(json_array_get(findings, i), "from_score"))
            json_array_remove(findings, i);
    }
}

// A finding at the figure's place. Takes over `message`, which may be NULL if it has one.
static json_t *finding_from(const json_t *figure, const char *kind, json_t *message)
{
    json_t *finding = json_pack("{ss ss ss si so*}", "kind", kind, "severity", "warning", "file",
                                "", "line", 0, "message", message);
    json_object_update_new(finding,
                           json_deep_copy(json_object_get(figure, "finding")) ?: json_object());
    json_object_set_new(finding, "case", json_text(member_text(figure, "case")));
    return finding;
}

static const char *remedy_for(const char *metric)
{
    static const char *const REMEDIES[][2] = {
        {"atomic", "Combine values in registers and in shared memory first, so that one atomic "
                   "operation stands for many."},
        {"conflicts", "Give the lanes of a warp different banks."},
        {"global_load_requests", "Load several bytes or values with one instruction, and load each "
                                 "value once."},
        {"global_load", "Load each value from global memory as few times as you can, and use it "
                        "again from registers or shared memory."},
        {"global_store", "Keep partial results in registers or shared memory, and store each "
                         "result once."},
        {"shared", "Keep values in registers between uses."},
        {"launches", "Do more of the work in each kernel."},
        {"host", "Keep the data on the GPU, and copy back only what the host must know."},
        {"", "Look for work that is repeated, or whose result is not used."}};
    size_t i = 0;
    while (!strstr(metric, REMEDIES[i][0]))
        i++;
    return REMEDIES[i][1];
}

static json_t *excess(const json_t *figure, const char *metric, double count, double most,
                      const char *label)
{
    json_t *finding = finding_from(figure, "excess",
                                   json_textf("%s is %.0f at %s, and full points allow %.0f",
                                              metric, count, label, floor(most)));
    json_object_update_new(finding, json_pack("{ss ss ss}", "case", label, "detail",
                                              "This line adds the most to that count.", "fix",
                                              remedy_for(metric)));
    return finding;
}

static json_t *explain_miss(const Target *target, Standing standing, const Scoring *scoring)
{
    const json_t *figure = standing.figure;
    const char *label = member_text(figure, "case");
    if (json_object_get(json_object_get(figure, "finding"), "access"))
        return finding_from(figure, "", NULL);
    if (standing.moved)
        return excess(figure, member_text(figure, "metric"), member_number(figure, "count"),
                      member_number(figure, "max"), label);
    if (figure && !is_ratio(target->metric))
        return excess(figure, target->metric, member_number(figure, "count"),
                      target->bound * member_number(figure, "scale"), label);
    figure = json_object_get(scoring->work, target->metric);
    if (target->at_most && !is_ratio(target->metric))
        return excess(figure, target->metric, standing.graded, target->bound, scoring->small_case);
    return finding_from(NULL, "excess",
                        json_textf("%s is %.15g at %s, and the assignment asks for %s %.15g",
                                   target->metric, isnan(standing.graded) ? 0 : standing.graded,
                                   scoring->small_case, target->at_most ? "at most" : "at least",
                                   target->bound));
}

static json_t *explain_span(const json_t *figure, double times)
{
    return finding_from(figure, "serial",
                        json_textf("serial code: at %s, the longest chain of instructions is %.*f "
                                   "times as long as full points allow",
                                   member_text(figure, "case"), times < 10 ? 2 : 0, times));
}

static json_t *explain_repeats(const json_t *figure, double times)
{
    json_t *finding =
        finding_from(figure, "excess",
                     json_textf("repeated traffic: at %s, global memory is used %.*f times as much "
                                "as full points allow",
                                member_text(figure, "case"), times < 10 ? 2 : 0, times));
    json_object_update_new(finding, json_pack("{ss ss}", "detail", "This line uses it the most.",
                                              "fix", remedy_for(member_text(figure, "metric"))));
    return finding;
}

// Limits that hold in every assignment. The span is the steeper, since its count is only a lower
// bound. Code beyond one keeps only a share of every target's
// points.
static const struct {
    const char *name;
    double power, least_share; // the share is the limit over the count, to that power
    json_t *(*explain)(const json_t *figure, double times);
} LIMITS[] = {{"span", 2, 0, explain_span}, {"repeated_traffic", 1, 0.5, explain_repeats}};

// Gives that share. Each limit that is passed is listed like a target with no points of its own.
static double weigh_limits(const Scoring *scoring, json_t *entries)
{
    double kept = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(LIMITS); i++) {
        const json_t *figure = json_object_get(scoring->work, LIMITS[i].name);
        double count = member_number(figure, "count"), most = member_number(figure, "max");
        if (count <= most)
            continue;
        double share = fmax(pow(most / count, LIMITS[i].power), LIMITS[i].least_share);
        json_array_append_new(entries,
                              json_pack("{ss sf sf sf ss sb sf sf sf}", "metric", LIMITS[i].name,
                                        "max", most, "value", count, "graded", count, "case",
                                        member_text(figure, "case"), "met", false, "score", 0.0,
                                        "points", 0.0, "keeps", share));
        blame(scoring, LIMITS[i].explain(figure, count / most), LIMITS[i].name);
        kept *= share;
    }
    return kept;
}

double targets_score(const Assignment *assignment, json_t *result, bool correct)
{
    Scoring scoring = {json_object_get(result, "findings"),
                       correct ? json_object_get(result, "metrics") : NULL,
                       correct && assignment->target_count ? json_object_get(result, "work") : NULL,
                       member_text(json_object_get(result, "efficiency_case"), "label")};
    forget_blame(scoring.findings);
    json_t *targets = json_array();
    g_autoptr(json_t) limits = json_array();
    double total = 0, kept = weigh_limits(&scoring, limits);
    for (int i = 0; i < assignment->target_count; i++) {
        const Target *target = &assignment->targets[i];
        g_autoptr(json_t) missed = missed_requirements(assignment, target, &scoring);
        Standing standing = standing_of(target, &scoring);
        double score =
            json_array_size(missed) ? 0 : hundredths(standing.share * kept * target->points);
        json_t *entry = json_pack("{ss sf sO? sb sf sf}", "metric", target->metric,
                                  target->at_most ? "max" : "min", target->bound, "value",
                                  json_object_get(scoring.metrics, target->metric), "met",
                                  standing.share == 1, "score", score, "points", target->points);
        if (standing.figure)
            json_object_update_new(entry, json_pack("{sf ss}", "graded", standing.graded, "case",
                                                    member_text(standing.figure, "case")));
        if (standing.moved)
            json_object_set_new(entry, "limited_by", json_string("global_traffic"));
        if (correct && json_array_size(missed))
            json_object_set(entry, "blocked_by", missed);
        if (scoring.work && standing.share < 1)
            blame(&scoring, explain_miss(target, standing, &scoring), target->metric);
        json_array_append_new(targets, entry);
        total += score;
    }
    json_array_extend(targets, limits);
    json_object_set_new(result, "targets", targets);
    return total;
}
