// A result for the student who is working on it: what to mend first, then the score, which comes
// last so that it stays on the screen.
#include "report/target_view.h"
#include "report/terminal.h"

enum { MAX_ERRORS = 5, MAX_WARNINGS = 6, MAX_FREE_WARNINGS = 3, MAX_OUTPUT_LINES = 12 };
enum { LINE_WIDTH = 100 };

static const json_t *cell_at(const json_t *window, const char *key, size_t row, size_t column)
{
    return json_array_get(json_array_get(json_object_get(window, key), row), column);
}

static int cell_width(const json_t *window, size_t rows, size_t columns)
{
    size_t width = 0;
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            width = MAX(width, MAX(json_string_length(cell_at(window, "got", row, column)),
                                   json_string_length(cell_at(window, "want", row, column))));
    return MAX(width, 6);
}

// Brackets mark the wrong cells, so that nothing depends on colour.
static void print_window(FILE *out, const json_t *window, bool has_rows)
{
    size_t rows = json_array_size(json_object_get(window, "got"));
    size_t columns = json_array_size(json_array_get(json_object_get(window, "got"), 0));
    int width = cell_width(window, rows, columns);
    columns = MIN(columns, (size_t)MAX((LINE_WIDTH - 18) / (width + 2), 3));
    print_ink(out, INK_DIM, "\n  %-14s", has_rows ? "column" : "index");
    for (size_t column = 0; column < columns; column++)
        print_ink(out, INK_DIM, " %*.0f ", width, member_number(window, "column") + column);
    fputc('\n', out);
    for (int wanted = 0; wanted < 2; wanted++) {
        for (size_t row = 0; row < rows; row++) {
            g_autofree char *label =
                g_strdup_printf("row %.0f", member_number(window, "row") + row);
            print_ink(out, INK_BOLD, "  %-5s", row ? "" : wanted ? "want" : "got");
            print_ink(out, INK_DIM, "%-9s", has_rows ? label : "");
            for (size_t column = 0; column < columns; column++) {
                bool wrong = !wanted && json_is_true(cell_at(window, "wrong", row, column));
                const char *value =
                    json_string_value(cell_at(window, wanted ? "want" : "got", row, column));
                g_autofree char *cell = g_strdup_printf(wrong ? "[%s]" : "%s ", value);
                print_ink(out, wrong ? INK_BAD : INK_PLAIN, "%*s", width + 2, cell);
            }
            fputc('\n', out);
        }
    }
}

static void print_map(FILE *out, const json_t *mismatch)
{
    const json_t *map = json_object_get(mismatch, "map"), *rows = json_object_get(map, "rows");
    double each = member_number(map, "cell_rows") * member_number(map, "cell_columns");
    print_ink(out, INK_DIM, "\n  All of %s: . right, x wrong, ? never written",
              member_text(mismatch, "argument"));
    if (json_object_get(map, "fold"))
        print_ink(out, INK_DIM, "; %.0f values a row", member_number(map, "fold"));
    if (each > 1)
        print_ink(out, INK_DIM, "; %.0f values a mark", each);
    fputc('\n', out);
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_ink(out, INK_PLAIN, "    %s\n", json_string_value(json_array_get(rows, i)));
}

static void print_lines(FILE *out, const char *heading, const char *text, int most)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", most + 1);
    if (*text)
        print_ink(out, INK_DIM, "%s\n", heading);
    for (int i = 0; lines[i] && (lines[i + 1] || *lines[i]); i++)
        print_ink(out, INK_PLAIN, "    %.160s\n", i < most ? lines[i] : "...");
}

static const json_t *smallest_failure(const json_t *result)
{
    const json_t *cases = json_object_get(result, "cases"), *smallest = NULL;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *each = json_array_get(cases, i);
        if (member_flag(each, "passed") || !json_object_get(each, "label"))
            continue;
        // A case with weight tells more than one so small that zeros or a copy would pass it.
        double gain =
            smallest ? member_number(each, "weight") - member_number(smallest, "weight") : 1;
        if (gain > 0 ||
            (gain == 0 && member_number(each, "rank") < member_number(smallest, "rank")))
            smallest = each;
    }
    const json_t *later =
        json_object_get(result, "timed_case") ?: json_object_get(result, "efficiency_case");
    return smallest || member_flag(later, "passed") ? smallest : later;
}

static void print_failure(FILE *out, const json_t *failure)
{
    const json_t *mismatch = json_object_get(failure, "mismatch");
    const json_t *window = json_object_get(mismatch, "window");
    const char *message = member_text(failure, "message");
    print_ink(out, INK_BOLD, "Smallest failing case: %s\n", member_text(failure, "label"));
    print_wrapped(out, 2, message);
    if (!strstr(message, member_text(mismatch, "message")))
        print_wrapped(out, 2, member_text(mismatch, "message"));
    print_wrapped(out, 2, member_text(mismatch, "pattern"));
    if (window) {
        const json_t *got = json_object_get(window, "got");
        print_window(out, window, json_array_size(json_object_get(mismatch, "shape")) > 1);
        if (member_number(mismatch, "total") >
            json_array_size(got) * json_array_size(json_array_get(got, 0)))
            print_map(out, mismatch);
    }
    print_lines(out, "  It printed:", member_text(failure, "output"), MAX_OUTPUT_LINES);
    fputc('\n', out);
}

// A student who debugs with printf wants to see it.
static void print_first_output(FILE *out, const json_t *cases)
{
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *outcome = json_array_get(cases, i);
        if (*member_text(outcome, "output")) {
            g_autofree char *title =
                g_strdup_printf("At %s it printed:", member_text(outcome, "label"));
            print_lines(out, title, member_text(outcome, "output"), MAX_OUTPUT_LINES);
            return;
        }
    }
}

static int print_findings(FILE *out, const json_t *result, const char *severity, int most)
{
    const json_t *findings = json_object_get(result, "findings");
    int count = 0;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (strcmp(member_text(finding, "severity"), severity) != 0 || count++ >= most)
            continue;
        print_finding(out, finding);
        fputc('\n', out);
    }
    if (count > most)
        print_ink(out, INK_DIM, "%d more %s%s: --html or --json lists them all.\n\n", count - most,
                  severity, count - most == 1 ? "" : "s");
    return count;
}

static void print_part(FILE *out, const json_t *result, const char *name)
{
    const json_t *part = json_object_get(json_object_get(result, "parts"), name);
    double score = member_number(part, "score"), most = member_number(part, "max");
    print_ink(out, INK_PLAIN, "  %-12s", name);
    if (json_is_number(json_object_get(part, "score")))
        print_ink(out, score >= most ? INK_GOOD : INK_WARN, "%6g / %-4g ", score, most);
    else
        print_ink(out, INK_DIM, "%6s / %-4g ", "-", most);
}

static void print_correctness(FILE *out, const json_t *result)
{
    const json_t *cases = json_object_get(result, "cases");
    size_t passed = 0, hidden_failed = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *each = json_array_get(cases, i);
        passed += member_flag(each, "passed");
        hidden_failed += !member_flag(each, "passed") && member_flag(each, "hidden");
    }
    print_part(out, result, "correctness");
    if (json_array_size(cases))
        fprintf(out, "%zu of %zu cases pass", passed, json_array_size(cases));
    if (json_object_get(result, "timed_case"))
        fputs(", but the timed size fails", out);
    if (hidden_failed)
        fprintf(out, "; %zu of the others %s hidden", hidden_failed,
                hidden_failed == 1 ? "is" : "are");
    fputc('\n', out);
}

static void print_target_notes(FILE *out, const json_t *target, const char *small)
{
    const json_t *blockers = json_object_get(target, "blocked_by");
    const char *metric = member_text(target, "metric"), *limit = member_text(target, "limited_by");
    if (g_str_has_suffix(metric, "efficiency") &&
        json_is_number(json_object_get(target, "value")) &&
        member_number(target, "value") != json_number_value(target_figure(target)))
        print_ink(out, INK_DIM, "           over all requests at %s, it is %.15g%%\n", small,
                  member_number(target, "value"));
    if (strcmp(limit, "global_traffic") == 0)
        print_ink(out, INK_DIM, "           it loses points for waste in global memory\n");
    if (json_object_get(target, "keeps"))
        print_ink(out, INK_DIM, "           so each target keeps only %.2f%% of its points\n",
                  100 * member_number(target, "keeps"));
    for (size_t i = 0; i < json_array_size(blockers); i++)
        print_ink(out, INK_DIM, "           it earns nothing until %s is met\n",
                  json_string_value(json_array_get(blockers, i)));
}

static void print_target(FILE *out, const json_t *target)
{
    const char *metric = member_text(target, "metric");
    const char *unit = g_str_has_suffix(metric, "efficiency") ? "%" : "";
    bool met = member_flag(target, "met"), at_most = json_object_get(target, "max") != NULL;
    print_ink(out, met ? INK_GOOD : INK_BAD, "    %-7s", met ? "met" : "missed");
    print_ink(out, INK_PLAIN, "%-24s ", metric);
    if (json_is_number(target_figure(target)))
        fprintf(out, "%.15g%s", json_number_value(target_figure(target)), unit);
    else
        fputs("no such accesses", out);
    fprintf(out, ", target %s %.15g%s", at_most ? "at most" : "at least",
            member_number(target, at_most ? "max" : "min"), unit);
    if (member_number(target, "points") > 0)
        fprintf(out, ": %g of %g points", member_number(target, "score"),
                member_number(target, "points"));
    fputc('\n', out);
}

static void print_efficiency(FILE *out, const json_t *result, bool correct)
{
    const json_t *targets = json_object_get(result, "targets");
    if (!json_array_size(targets))
        return;
    print_part(out, result, "efficiency");
    if (!correct) {
        print_ink(out, INK_DIM, "counts once it is correct\n");
        return;
    }
    g_autofree char *sizes = targets_sizes(result);
    print_ink(out, INK_PLAIN, "%s\n", sizes);
    for (size_t i = 0; i < json_array_size(targets); i++) {
        print_target(out, json_array_get(targets, i));
        print_target_notes(out, json_array_get(targets, i),
                           member_text(json_object_get(result, "efficiency_case"), "label"));
    }
}

static void print_speed(FILE *out, const json_t *result, bool correct)
{
    const json_t *speed = json_object_get(result, "speed");
    const json_t *part = json_object_get(json_object_get(result, "parts"), "speed");
    if (!json_object_get(part, "full_at"))
        return;
    print_part(out, result, "speed");
    if (!correct) {
        print_ink(out, INK_DIM, "counts once it is correct\n");
        return;
    }
    bool measured = strcmp(member_text(speed, "source"), "measured") == 0;
    print_ink(out, INK_PLAIN, "%s\n",
              member_flag(speed, "forfeited")    ? "forfeited"
              : member_flag(speed, "disturbed")  ? "not measured: the GPU was disturbed"
              : !measured                        ? "not measured"
              : member_flag(speed, "indication") ? "an indication, from this GPU's copy speed"
                                                 : "measured");
    print_wrapped(out, 4, member_text(speed, "reason"));
    if (json_is_number(json_object_get(speed, "speedup")))
        print_ink(out, INK_PLAIN,
                  "    %s %s: %.0f us against the reference's %.0f us.\n"
                  "    That is a speedup of %.2f, and full points need %g.\n",
                  measured ? "On the" : "An estimate for the", member_text(speed, "gpu"),
                  member_number(speed, "time_us"), member_number(speed, "reference_time_us"),
                  member_number(speed, "speedup"), member_number(part, "full_at"));
    print_wrapped(out, 4, member_text(json_object_get(speed, "limit"), "message"));
}

static void print_score(FILE *out, const json_t *result, const char *verdict)
{
    bool correct = strcmp(verdict, "correct") == 0;
    bool scored = json_is_number(json_object_get(result, "score"));
    print_ink(out, INK_BOLD, "%s: ", member_text(result, "assignment"));
    print_ink(out, correct ? INK_GOOD : scored ? INK_BAD : INK_WARN, "%s", verdict);
    if (scored)
        print_ink(out, INK_BOLD, ", %g of %g points", member_number(result, "score"),
                  member_number(result, "max_score"));
    fprintf(out, "%s\n",
            !scored                              ? ", with no score"
            : member_flag(result, "provisional") ? " (provisional: speed points are owed)"
                                                 : "");
    if (!correct)
        print_wrapped(out, 2, member_text(result, "message"));
    if (!scored)
        return;
    print_correctness(out, result);
    print_efficiency(out, result, correct);
    print_speed(out, result, correct);
}

void print_result(FILE *out, const json_t *result)
{
    const char *verdict = member_text(result, "verdict");
    const json_t *efficiency = json_object_get(json_object_get(result, "parts"), "efficiency");
    const json_t *failure = smallest_failure(result);
    bool costless = strcmp(verdict, "correct") == 0 &&
                    member_number(efficiency, "score") >= member_number(efficiency, "max");
    if (strcmp(verdict, "not-attempted") != 0) {
        if (costless && json_array_size(json_object_get(result, "findings")))
            print_ink(out, INK_DIM, "These remarks cost no points.\n\n");
        print_findings(out, result, "warning", costless ? MAX_FREE_WARNINGS : MAX_WARNINGS);
        if (failure && json_is_number(json_object_get(result, "score")))
            print_failure(out, failure);
        if (!print_findings(out, result, "error", MAX_ERRORS) && !strcmp(verdict, "compile-error"))
            print_lines(out, "nvcc printed:", member_text(result, "compiler_output"), 40);
    }
    if (!failure)
        print_first_output(out, json_object_get(result, "cases"));
    print_score(out, result, verdict);
}

static void prefix_places(json_t *places, const char *folder)
{
    for (size_t i = 0; i < json_array_size(places); i++) {
        json_t *place = json_array_get(places, i);
        const char *file = member_text(place, "file");
        if (*file && !g_path_is_absolute(file))
            json_object_set_new(place, "file", json_textf("%s/%s", folder, file));
        prefix_places(json_object_get(place, "related"), folder);
    }
}

void print_own_result(FILE *out, const json_t *result, const char *source)
{
    g_autofree char *here = g_get_current_dir(), *folder = g_path_get_dirname(source);
    g_autofree char *inside = g_strconcat(here, "/", NULL);
    g_autoptr(json_t) copy = json_deep_copy(result);
    if (strcmp(folder, ".") != 0 && strcmp(folder, here) != 0)
        prefix_places(json_object_get(copy, "findings"),
                      g_str_has_prefix(folder, inside) ? folder + strlen(inside) : folder);
    print_result(out, copy);
}
