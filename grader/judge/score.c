// Points from evidence. Nothing here runs anything, so a change of points costs no regrade.
#include <math.h>

#include "judge/judge.h"
#include "judge/targets.h"

static double hundredths(double value)
{
    return round(value * 100) / 100;
}

static double correctness_score(const Assignment *assignment, const json_t *result, bool correct)
{
    const json_t *cases = json_object_get(result, "cases");
    // Failing at the timed size counts as one more case.
    double earned = 0, total = member_number(json_object_get(result, "timed_case"), "weight");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *outcome = json_array_get(cases, i);
        total += member_number(outcome, "weight");
        earned += member_flag(outcome, "passed") ? member_number(outcome, "weight") : 0;
    }
    return assignment->correctness_points * (total > 0 ? earned / total : correct);
}

// NaN while the points are owed.
static double speed_score(const Assignment *assignment, const json_t *speed, bool correct)
{
    if (!correct || assignment->speed_points == 0 || member_flag(speed, "forfeited"))
        return 0;
    const char *source = member_text(speed, "source");
    bool counts = strcmp(source, "measured") == 0
                      ? !member_flag(speed, "disturbed") && !member_flag(speed, "indication")
                      : strcmp(source, "estimated") == 0 && assignment->award_estimate &&
                            !member_flag(speed, "indication");
    if (!counts || !json_is_number(json_object_get(speed, "speedup")))
        return NAN;
    double share = (member_number(speed, "speedup") - assignment->zero_at) /
                   (assignment->full_at - assignment->zero_at);
    return assignment->speed_points * CLAMP(share, 0, 1);
}

static json_t *points(double score)
{
    return isnan(score) ? json_null() : json_real(hundredths(score));
}

static json_t *part(double score, double most)
{
    return json_pack("{so sf}", "score", points(score), "max", hundredths(most));
}

void score_result(const Assignment *assignment, json_t *result)
{
    const char *verdict = member_text(result, "verdict");
    bool correct = strcmp(verdict, "correct") == 0;
    bool scored = strcmp(verdict, "needs-review") != 0 && strcmp(verdict, "grader-error") != 0;
    double most = assignment_max_score(assignment);
    double correctness = hundredths(correctness_score(assignment, result, correct));
    double efficiency = targets_score(assignment, result, correct);
    double speed = hundredths(speed_score(assignment, json_object_get(result, "speed"), correct));
    bool owed = isnan(speed);
    if (!scored)
        correctness = efficiency = speed = NAN;

    json_t *speed_part = part(speed, assignment->speed_points);
    if (assignment->speed_case_count)
        json_object_update_new(speed_part, json_pack("{sf sf}", "zero_at", assignment->zero_at,
                                                     "full_at", assignment->full_at));
    json_t *parts = json_pack(
        "{so so so}", "correctness", part(correctness, assignment->correctness_points),
        "efficiency",
        part(efficiency, most - assignment->correctness_points - assignment->speed_points), "speed",
        speed_part);
    json_object_update_new(
        result, json_pack("{ss so sf sb so sn ss}", "title", assignment->title, "score",
                          points(correctness + efficiency + (owed ? 0 : speed)), "max_score",
                          hundredths(most), "provisional", owed, "parts", parts, "penalty",
                          "course_sha256", assignment->course->sha256));
}

bool result_complete(const json_t *result)
{
    const json_t *targets = json_object_get(result, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++)
        if (!member_flag(json_array_get(targets, i), "met"))
            return false;
    return strcmp(member_text(result, "verdict"), "correct") == 0;
}
