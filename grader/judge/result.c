// A result's frame, and the view of it that a student may see.
#include "judge/judge.h"

enum { RESULT_FORMAT = 1 };

json_t *judge_without_running(const Assignment *assignment, const char *verdict,
                              const char *message)
{
    // The nulls only fix the order of the fields, so that the file opens with what matters most.
    json_t *result =
        json_pack("{si ss sn ss so sn sn sn sn s{} sn s{ss sn sn sn} s[] s[] s[] s[]}", "format",
                  RESULT_FORMAT, "assignment", assignment->name, "title", "verdict", verdict,
                  "message", json_text(message), "score", "max_score", "provisional", "parts",
                  "metrics", "targets", "speed", "source", "none", "speedup", "time_us",
                  "reference_time_us", "findings", "cases", "lines", "pictures");
    score_result(assignment, result);
    return result;
}

json_t *result_for_student(const json_t *result)
{
    json_t *copy = json_copy((json_t *)result), *cases = json_array(), *findings = json_array();
    size_t i = 0;
    json_t *item = NULL;
    json_array_foreach (json_object_get(result, "cases"), i, item) {
        json_array_append_new(cases, member_flag(item, "hidden")
                                         ? json_pack("{sb sO sO}", "hidden", true, "weight",
                                                     json_object_get(item, "weight"), "passed",
                                                     json_object_get(item, "passed"))
                                         : json_incref(item));
    }
    json_array_foreach (json_object_get(result, "findings"), i, item) {
        if (!member_flag(item, "hidden"))
            json_array_append(findings, item);
    }
    json_object_set_new(copy, "cases", cases);
    json_object_set_new(copy, "findings", findings);
    return copy;
}
