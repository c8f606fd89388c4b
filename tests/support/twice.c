#include "support/twice.h"

#include "base/base.h"

const char *write_twice_course(int trick, const char *keys)
{
    g_autofree char *yaml = g_strdup_printf(
        "format: 1\n"
        "assignments:\n"
        "  - name: twice\n"
        "    arguments:\n"
        "      - {name: in, type: float, shape: [n], role: input, fill: {min: 1, max: 9}}\n"
        "      - {name: out, type: float, shape: [n], role: output}\n"
        "      - {name: n, type: int}\n"
        "      - {name: trick, type: int}\n"
        "    correctness: {points: 80, cases: [{n: 100, trick: &t %d}]}\n"
        "    efficiency:\n"
        "      case: {n: 1024, trick: *t}\n"
        "      targets: [{metric: launches, max: 9, points: 20}]\n"
        "    %s\n",
        trick, keys);
    scratch_file("course/exercises/twice/twice.cu", "");
    scratch_file("course/exercises/twice/sequential.c",
                 "void twice(const float *in, float *out, int n, int trick)\n"
                 "{ for (int i = 0; i < n; i++) out[i] = 2 * in[i]; }\n");
    scratch_file("course/solutions/twice/twice.cu", "#error the solution was read\n");
    return scratch_file("course/assignments.yaml", yaml);
}

json_t *check_twice(const char *course, const char *source)
{
    Ran ran = warpgrade("check twice '%s' --course %s --json", source, course);
    ck_assert_msg(*ran.out, "%.3000s", ran.err);
    return parse_json(ran.out);
}

void assert_result(json_t *result, const char *verdict, double score, const char *words)
{
    json_object_del(result, "source");
    g_autofree char *text = json_dumps(result, JSON_COMPACT);
    g_autofree char *findings = json_dumps(json_at(result, "findings"), JSON_COMPACT);
    double given = json_is_null(json_at(result, "score")) ? -1 : member_number(result, "score");
    ck_assert_msg(strcmp(member_text(result, "verdict"), verdict) == 0 && given == score &&
                      strstr(text, words),
                  "wanted %s, %g and \"%s\", but got %s and %g: %s %s %.2000s", verdict, score,
                  words, member_text(result, "verdict"), given, member_text(result, "message"),
                  member_text(json_at(result, "cases.0"), "message"), findings);
}
