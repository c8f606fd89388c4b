// A student's report: an overview, then one card for each assignment.
#include "report/html.h"

#include "report/html_parts.h"

static void add_overview(GString *page, const json_t *results)
{
    g_string_append(page, "<nav class=\"card scroll\"><table><tr><th>Assignment</th>"
                          "<th>Verdict</th><th class=\"num\">Score</th><th></th></tr>\n");
    double total = 0, most = 0;
    bool open = false;
    size_t i;
    const json_t *result;
    json_array_foreach (results, i, result) {
        const json_t *score = json_object_get(result, "score");
        double max_score = member_number(result, "max_score");
        html_printf(page, "<tr><td><a href=\"#%s\">%s</a></td><td>",
                    member_text(result, "assignment"), member_text(result, "title"));
        html_verdict(page, member_text(result, "verdict"));
        g_string_append(page, "</td><td class=\"num\">");
        html_points(page, score, max_score);
        g_string_append(page, "</td><td>");
        html_bar(page, max_score > 0 ? json_number_value(score) / max_score : 0);
        g_string_append(page, "</td></tr>\n");
        total += json_number_value(score);
        most += max_score;
        open |= !json_is_number(score) || member_flag(result, "provisional");
    }
    g_string_append_printf(page,
                           "<tr><td><b>Total%s</b></td><td></td><td class=\"num\"><b>%g</b> "
                           "<small>/ %g</small></td><td></td></tr></table></nav>\n",
                           open ? " so far" : "", total, most);
}

static void add_compiler_output(GString *page, const json_t *result)
{
    const char *output = member_text(result, "compiler_output");
    if (*output)
        html_printf(page,
                    "<details><summary>What the compiler printed</summary><pre>%s</pre>"
                    "</details>\n",
                    output);
}

static void add_fact(GString *page, const char *name, const char *value)
{
    if (value && *value)
        html_printf(page, "<tr><th>%s</th><td><code>%s</code></td></tr>", name, value);
}

static void add_record(GString *page, const json_t *result)
{
    if (!json_is_number(json_object_get(result, "seed")))
        return;
    g_autofree char *replay =
        g_strdup_printf("warpgrade check %s --seed %.0f", member_text(result, "assignment"),
                        member_number(result, "seed"));
    g_string_append(page, "<details class=\"scroll\"><summary class=\"dim\">How this was graded"
                          "</summary><table>");
    add_fact(page, "Run it again", replay);
    add_fact(page, "Source SHA-256", member_text(json_object_get(result, "source"), "sha256"));
    add_fact(page, "Course SHA-256", member_text(result, "course_sha256"));
    const char *tool;
    const json_t *version;
    json_object_foreach (json_object_get(result, "tools"), tool, version)
        add_fact(page, tool, json_string_value(version));
    g_string_append(page, "</table></details>\n");
}

char *html_student_report(const char *title, const json_t *results)
{
    GString *page = g_string_sized_new(64 * 1024);
    html_open(page, title);
    g_string_append(page, "<h1>");
    html_text(page, title);
    g_string_append(page, "</h1>\n");
    if (json_array_size(results) > 1)
        add_overview(page, results);

    size_t i;
    const json_t *result;
    json_array_foreach (results, i, result) {
        html_printf(page, "<section class=\"card\" id=\"%s\">\n",
                    member_text(result, "assignment"));
        html_score(page, result);
        html_cases(page, result);
        html_targets(page, result);
        html_source(page, result);
        html_pictures(page, result);
        html_speed(page, result);
        add_compiler_output(page, result);
        add_record(page, result);
        g_string_append(page, "</section>\n");
    }
    html_close(page);
    return g_string_free(page, FALSE);
}
