// The speed part: where the figure comes from, and a plot of each case beside the reference.
#include "report/html_parts.h"

#include <math.h>

enum { PLOT_LEFT = 76, PLOT_WIDTH = 600, PLOT_RIGHT = 100, SERIES_HEIGHT = 32, MOST_TICKS = 6 };

static double longest_round(const json_t *rounds, double longest)
{
    size_t i;
    const json_t *round;
    json_array_foreach (rounds, i, round)
        longest = fmax(longest, json_number_value(round));
    return longest;
}

// 1, 2 or 5 times a power of ten.
static double tick_step(double longest)
{
    double least = longest / MOST_TICKS, power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

// A bar to the median, and a dot for each round. The dots are spread so that equal times show.
static void draw_series(GString *page, const char *name, double median, const json_t *rounds,
                        double scale, int top)
{
    g_string_append_printf(page,
                           "<text class=\"end name\" x=\"%d\" y=\"%d\">%s</text>"
                           "<rect class=\"%s\" x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"22\"/>"
                           "<text class=\"start name\" x=\"%d\" y=\"%d\">%.1f µs</text>",
                           PLOT_LEFT - 8, top + 19, name, top ? "free" : "used", PLOT_LEFT, top + 4,
                           median * scale, PLOT_LEFT + PLOT_WIDTH + 10, top + 19, median);
    size_t i;
    const json_t *round;
    json_array_foreach (rounds, i, round)
        g_string_append_printf(page, "<circle class=\"%s\" cx=\"%.1f\" cy=\"%zu\" r=\"2\"/>",
                               top ? "ring" : "solid", PLOT_LEFT + json_number_value(round) * scale,
                               top + 7 + i * 5 % 17);
}

static void add_plot(GString *page, const json_t *timed)
{
    const json_t *rounds = json_object_get(timed, "rounds_us");
    const json_t *reference_rounds = json_object_get(timed, "reference_rounds_us");
    double time = member_number(timed, "time_us");
    double reference = member_number(timed, "reference_time_us");
    if (time <= 0)
        return;
    double longest = longest_round(rounds, longest_round(reference_rounds, fmax(time, reference)));
    double step = tick_step(longest), scale = PLOT_WIDTH / longest;

    g_string_append_printf(page,
                           "<figure><svg role=\"img\" aria-label=\"Your time beside the "
                           "reference's\" width=\"%d\" height=\"%d\">",
                           PLOT_LEFT + PLOT_WIDTH + PLOT_RIGHT, 2 * SERIES_HEIGHT + 18);
    for (int tick = 0; tick <= MOST_TICKS && tick * step <= longest; tick++) {
        double x = PLOT_LEFT + tick * step * scale;
        g_string_append_printf(
            page, "<path class=\"axis\" d=\"M%.1f 0v%d\"/><text x=\"%.1f\" y=\"%d\">%.10g</text>",
            x, 2 * SERIES_HEIGHT, x, 2 * SERIES_HEIGHT + 13, tick * step);
    }
    draw_series(page, "yours", time, rounds, scale, 0);
    if (reference > 0)
        draw_series(page, "reference", reference, reference_rounds, scale, SERIES_HEIGHT);
    html_printf(page,
                "</svg><figcaption>%s, in microseconds; shorter is better.%s</figcaption>"
                "</figure>\n",
                member_text(timed, "label"),
                json_array_size(rounds) ? " Each dot is one timed round." : "");
}

void html_speed(GString *page, const json_t *result)
{
    const json_t *speed = json_object_get(result, "speed"), *timed;
    const json_t *part = json_object_get(json_object_get(result, "parts"), "speed");
    if (member_number(part, "max") <= 0 || strcmp(member_text(result, "verdict"), "correct") != 0)
        return;
    g_string_append(page, "<h3>Speed</h3>\n<p>");
    if (!json_is_number(json_object_get(speed, "speedup")))
        g_string_append(page, member_flag(speed, "forfeited") ? "<b>Forfeited.</b> "
                                                              : "<b>Not measured.</b> ");
    else
        html_printf(page, "<b>%.2f times the reference's speed</b>, %s %s. ",
                    member_number(speed, "speedup"),
                    strcmp(member_text(speed, "source"), "measured") == 0
                        ? "measured on"
                        : "not measured but estimated for",
                    member_text(speed, "gpu"));
    if (member_flag(speed, "indication"))
        g_string_append(page, "This is an indication: the reference's time is worked out from this "
                              "GPU's copy speed. ");
    if (member_flag(speed, "disturbed"))
        g_string_append(page, "The GPU was busy or throttled, so this time does not count. ");
    html_printf(page, "<span class=\"dim\">%s</span></p>\n", member_text(speed, "reason"));

    const json_t *limit = json_object_get(speed, "limit");
    if (*member_text(limit, "message")) {
        html_printf(page, "<p>%s ", member_text(limit, "message"));
        html_place(page, result, limit);
        g_string_append(page, "</p>\n");
    }
    size_t i;
    json_array_foreach (json_object_get(speed, "cases"), i, timed)
        add_plot(page, timed);
}
