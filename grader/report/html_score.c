// The top of an assignment's card: the points, and what would raise them.
#include "report/html_parts.h"
#include "report/target_view.h"

enum { ADVISED_ERRORS = 3 };

void html_points(GString *page, const json_t *score, double most)
{
    if (json_is_number(score))
        g_string_append_printf(page, "%g <small>/ %g</small>", json_number_value(score), most);
    else
        g_string_append_printf(page, "<small>not scored yet, out of %g</small>", most);
}

static const json_t *part_named(const json_t *result, const char *name)
{
    return json_object_get(json_object_get(result, "parts"), name);
}

static double points_missed(const json_t *part)
{
    return member_number(part, "max") - member_number(part, "score");
}

static void add_parts(GString *page, const json_t *result)
{
    static const char *const names[][2] = {
        {"correctness", "Correctness"}, {"efficiency", "Efficiency"}, {"speed", "Speed"}};
    g_string_append(page, "<div class=\"row parts\">");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const json_t *part = part_named(result, names[i][0]);
        double most = member_number(part, "max");
        if (most <= 0)
            continue;
        g_string_append_printf(page, "<div>%s <b>", names[i][1]);
        html_points(page, json_object_get(part, "score"), most);
        g_string_append(page, "</b>");
        html_bar(page, member_number(part, "score") / most);
        g_string_append(page, "</div>");
    }
    g_string_append(page, "</div>\n");
}

static const char *metric_unit(const char *metric)
{
    return g_str_has_suffix(metric, "efficiency") ? "%" : "";
}

static void add_goal(GString *page, const json_t *target)
{
    bool at_most = json_object_get(target, "max") != NULL;
    g_string_append_printf(page, "at %s %.15g%s", at_most ? "most" : "least",
                           member_number(target, at_most ? "max" : "min"),
                           metric_unit(member_text(target, "metric")));
}

static void add_value(GString *page, const json_t *target)
{
    if (json_is_number(target_figure(target)))
        g_string_append_printf(page, "%.15g%s", json_number_value(target_figure(target)),
                               metric_unit(member_text(target, "metric")));
    else
        g_string_append(page, "none");
}

static bool is_blocked(const json_t *target)
{
    return json_array_size(json_object_get(target, "blocked_by")) > 0;
}

static void add_blockers(GString *page, const json_t *target)
{
    size_t i;
    const json_t *metric;
    json_array_foreach (json_object_get(target, "blocked_by"), i, metric)
        if (json_is_string(metric))
            html_printf(page, "%s<code>%s</code>", i ? " and " : "", json_string_value(metric));
}

// A limit such as the span has no points of its own, but it holds back those of the other targets.
static double points_at_stake(const json_t *result, const json_t *target)
{
    if (!json_object_get(target, "keeps"))
        return member_number(target, "points") - member_number(target, "score");
    double kept = member_number(target, "keeps");
    const json_t *part = part_named(result, "efficiency");
    return member_number(part, "score") > 0
               ? MIN(member_number(part, "score") * (1 / kept - 1), points_missed(part))
               : points_missed(part);
}

static void advise_on_target(GString *list, const json_t *result, const json_t *target)
{
    const char *metric = member_text(target, "metric");
    double missed = points_at_stake(result, target);
    bool blocked = is_blocked(target);
    if (member_flag(target, "met") && !blocked)
        return;
    html_printf(list, "<li><b>+%.4g</b> <code>%s</code> ", missed, metric);
    if (member_flag(target, "met")) {
        g_string_append(list, "is met.");
    } else {
        if (json_is_number(target_figure(target))) {
            g_string_append(list, "is ");
            add_value(list, target);
        } else {
            g_string_append(list, "has no value, since your kernels make no such accesses");
        }
        g_string_append(list, "; it needs to be ");
        add_goal(list, target);
        g_string_append(list, ".");
        if (strcmp(member_text(target, "limited_by"), "global_traffic") == 0)
            g_string_append(list, " It loses points for waste in global memory.");
        const json_t *finding = target_finding(result, target);
        if (member_number(finding, "line") > 0) {
            g_string_append(list, " Start at ");
            html_place(list, result, finding);
            g_string_append(list, ".");
        }
    }
    if (blocked) {
        g_string_append(list, " It earns points only once you meet ");
        add_blockers(list, target);
        g_string_append(list, ".");
    }
    g_string_append(list, "</li>");
}

static void advise_on_correctness(GString *list, const json_t *result)
{
    size_t i, errors = 0, failed = 0, hidden = 0;
    const json_t *item, *first = NULL;
    json_array_foreach (json_object_get(result, "findings"), i, item) {
        if (strcmp(member_text(item, "severity"), "error") != 0 || ++errors > ADVISED_ERRORS)
            continue;
        g_string_append(list, "<li>Fix ");
        if (!html_place(list, result, item))
            g_string_append(list, "this");
        html_printf(list, ": %s</li>", member_text(item, "message"));
    }
    json_array_foreach (json_object_get(result, "cases"), i, item) {
        if (member_flag(item, "passed"))
            continue;
        failed++;
        hidden += member_flag(item, "hidden");
        if (!first && *member_text(item, "label"))
            first = item;
    }
    if (failed) {
        g_string_append_printf(list, "<li><b>+%.4g</b> Pass the %zu failing case%s. ",
                               points_missed(part_named(result, "correctness")), failed,
                               failed == 1 ? "" : "s");
        if (first)
            html_printf(list, "Start with <code>%s</code>.", member_text(first, "label"));
        else if (hidden == failed)
            g_string_append(list, "Only hidden ones fail: think about sizes that the visible "
                                  "cases leave out.");
        g_string_append(list, "</li>");
    }
    const json_t *timed = json_object_get(result, "timed_case");
    if (timed)
        html_printf(list, "<li>Make it work at <code>%s</code>. %s</li>",
                    member_text(timed, "label"), member_text(timed, "message"));
    double later = member_number(part_named(result, "efficiency"), "max") +
                   member_number(part_named(result, "speed"), "max");
    if (list->len && later > 0)
        g_string_append_printf(
            list, "<li>The other %g points are judged once every case passes.</li>", later);
}

static void advise_on_speed(GString *list, const json_t *result)
{
    const json_t *part = part_named(result, "speed"), *speed = json_object_get(result, "speed");
    if (!json_is_number(json_object_get(part, "score")) || points_missed(part) <= 0)
        return;
    g_string_append_printf(list, "<li><b>+%.4g</b> ", points_missed(part));
    if (member_flag(speed, "forfeited"))
        html_printf(list, "Make it work at the speed size. %s</li>", member_text(speed, "reason"));
    else
        html_printf(list,
                    "Make it faster: it runs at %.2f times the reference's speed. "
                    "<code>warpgrade time %s</code> shows where the time goes.</li>",
                    member_number(speed, "speedup"), member_text(result, "assignment"));
}

static void add_advice(GString *page, const json_t *result)
{
    g_autoptr(GString) list = g_string_new(NULL);
    const char *verdict = member_text(result, "verdict");
    if (strcmp(verdict, "correct") == 0) {
        size_t i;
        const json_t *target;
        // Targets that wait for another come last, so that the list is in the order of the work.
        for (int waiting = 0; waiting <= 1; waiting++)
            json_array_foreach (json_object_get(result, "targets"), i, target)
                if (is_blocked(target) == waiting)
                    advise_on_target(list, result, target);
        advise_on_speed(list, result);
    } else if (strcmp(verdict, "not-attempted") == 0) {
        html_printf(list, "<li>Begin with the lesson, <code>exercises/%s/README.md</code>.</li>",
                    member_text(result, "assignment"));
    } else if (json_is_number(json_object_get(result, "score"))) {
        advise_on_correctness(list, result);
    }
    if (list->len)
        g_string_append_printf(
            page, "<div class=\"advice\"><h3>How to raise your score</h3><ol>%s</ol></div>\n",
            list->str);
}

// What grading a class adds: the file that was picked, lateness, and a score set by hand.
static void add_staff_notes(GString *page, const json_t *result)
{
    const json_t *handin = json_object_get(result, "handin"), *note;
    if (*member_text(handin, "file"))
        html_printf(page, "<p class=\"dim\">Graded file: <code>%s</code></p>\n",
                    member_text(handin, "file"));
    if (*member_text(handin, "team"))
        html_printf(page, "<p class=\"dim\">Team: %s</p>\n", member_text(handin, "team"));
    size_t i;
    json_array_foreach (json_object_get(handin, "notes"), i, note)
        if (json_is_string(note))
            html_printf(page, "<p class=\"dim\">%s</p>\n", json_string_value(note));

    const json_t *penalty = json_object_get(result, "penalty");
    if (json_is_object(penalty))
        g_string_append_printf(
            page, "<p class=\"warn\">Days late: %g. That took %g%% off, which is %g points.</p>\n",
            member_number(penalty, "days_late"), member_number(penalty, "percent"),
            member_number(penalty, "points"));

    const json_t *override = json_object_get(result, "override");
    if (json_is_number(json_object_get(override, "score")))
        g_string_append(page, "<p><b>This score was set by course staff.</b></p>\n");
    if (*member_text(override, "comment"))
        html_printf(page, "<p><b>From course staff:</b> %s</p>\n",
                    member_text(override, "comment"));
}

void html_score(GString *page, const json_t *result)
{
    html_printf(page, "<div class=\"row top\"><h2>%s</h2>", member_text(result, "title"));
    html_verdict(page, member_text(result, "verdict"));
    g_string_append(page, "<span class=\"score\">");
    html_points(page, json_object_get(result, "score"), member_number(result, "max_score"));
    if (member_flag(result, "provisional"))
        g_string_append(page, " <small>provisional</small>");
    html_printf(page, "</span></div>\n<p>%s</p>\n", member_text(result, "message"));
    if (json_is_number(json_object_get(result, "score")))
        add_parts(page, result);
    add_staff_notes(page, result);
    add_advice(page, result);
}

void html_targets(GString *page, const json_t *result)
{
    const json_t *targets = json_object_get(result, "targets"), *target;
    if (!json_array_size(targets) || !json_object_size(json_object_get(result, "metrics")))
        return;
    g_autofree char *sizes = targets_sizes(result);
    html_printf(page,
                "<h3>Efficiency <small>%s</small></h3>\n<div class=\"scroll\"><table><tr>"
                "<th>Metric</th><th class=\"num\">Yours</th><th class=\"num\">Target</th>"
                "<th class=\"num\">Points</th><th></th></tr>\n",
                sizes);
    size_t i;
    json_array_foreach (targets, i, target) {
        html_printf(page, "<tr><td><code>%s</code></td><td class=\"num\">",
                    member_text(target, "metric"));
        add_value(page, target);
        g_string_append(page, "</td><td class=\"num\">");
        add_goal(page, target);
        g_string_append(page, "</td><td class=\"num\">");
        if (member_number(target, "points") > 0)
            html_points(page, json_object_get(target, "score"), member_number(target, "points"));
        else
            g_string_append(page, "<small>none of its own</small>");
        g_string_append(page, member_flag(target, "met")
                                  ? "</td><td><b class=\"good\">✓ met</b>"
                                  : "</td><td><b class=\"bad\">✗ missed</b>");
        if (is_blocked(target)) {
            g_string_append(page, ", waits for ");
            add_blockers(page, target);
        }
        g_string_append(page, "</td></tr>\n");
    }
    g_string_append(page, "</table></div>\n");
}
