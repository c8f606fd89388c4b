// The figures of `warpgrade time`. timing_notes.c says what they mean.
#include "report/timing.h"

#include <math.h>

#include "report/terminal.h"

enum { MAX_STEPS_IN_ORDER = 10, ROUNDS_A_LINE = 8, LABEL_WIDTH = 36 };

Duration duration(double microseconds)
{
    Duration result;
    double scale = microseconds >= 1e6 ? 1e6 : microseconds >= 1e3 ? 1e3 : 1;
    double value = microseconds / scale;
    g_snprintf(result.text, sizeof result.text, "%.*f %s", value < 10 ? 2 : 1, value,
               scale == 1     ? "us"
               : scale == 1e3 ? "ms"
                              : "s");
    return result;
}

WgSummary timing_summary(const json_t *profile)
{
    return summary_of(json_object_get(profile, "rounds_us"));
}

double timing_with_transfers(const json_t *size)
{
    return member_number(size, "copy_in_us") + member_number(size, "time_us") +
           member_number(size, "copy_out_us");
}

double timing_gap(const json_t *trace, size_t index)
{
    if (index == 0)
        return 0;
    const json_t *last = json_array_get(trace, index - 1);
    return fmax(0, member_number(json_array_get(trace, index), "start_us") -
                       member_number(last, "start_us") - member_number(last, "time_us"));
}

static void print_heading(FILE *out, const char *heading)
{
    print_ink(out, INK_BOLD, "\n%s\n", heading);
}

static void G_GNUC_PRINTF(4, 5)
    print_row(FILE *out, const char *label, double microseconds, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *remark = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_ink(out, INK_PLAIN, "  %-*s %9s%s%s\n", LABEL_WIDTH, label, duration(microseconds).text,
              *remark ? "   " : "", remark);
}

static double gigabytes_per_second(double bytes, double microseconds)
{
    return bytes / microseconds / 1e3;
}

static void print_one_call(FILE *out, const json_t *profile)
{
    WgSummary steady = timing_summary(profile);
    double bytes = member_number(profile, "bytes_in") + member_number(profile, "bytes_out");
    double copy = member_number(profile, "copy_us");
    print_heading(out, "One call, with the data already on the GPU");
    print_row(out, "first call", member_number(profile, "first_us"), "never counted");
    print_row(out, "steady state (median)", steady.median, "%.0f GB/s, %.0f%% of copy speed",
              gigabytes_per_second(bytes, steady.median), 100 * copy / steady.median);
    print_row(out, "a plain copy of as many bytes", copy, "%.0f GB/s",
              gigabytes_per_second(bytes, copy));
}

// C++ spells `void tiles(float *)` as _Z5tilesPf, with more in front for a namespace.
static char *kernel_name(const char *symbol)
{
    if (!g_str_has_prefix(symbol, "_Z"))
        return g_strdup(symbol);
    const char *at = symbol + 2, *name = symbol;
    bool nested = *at == 'N';
    size_t length = strlen(symbol);
    do {
        at += strspn(at, "NL");
        char *end = NULL;
        size_t next = strtoul(at, &end, 10);
        if (next == 0 || next > strlen(end))
            break;
        name = end, length = next, at = end + next;
    } while (nested);
    return g_strndup(name, length);
}

static char *step_label(const json_t *step)
{
    static const char *const labels[][2] = {{"set", "memset"},
                                            {"copy", "copy within the GPU"},
                                            {"write", "copy from the host"},
                                            {"read", "copy to the host"}};
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        if (strcmp(member_text(step, "kind"), labels[i][0]) == 0)
            return g_strconcat("  ", labels[i][1], NULL);
    g_autofree char *name = kernel_name(member_text(step, "name"));
    return g_strconcat("  kernel ", name, NULL);
}

static const char *gap_label(const json_t *step)
{
    const char *after = member_text(step, "after");
    return strcmp(after, "synchronize") == 0 ? "  gap: synchronize"
           : strcmp(after, "read") == 0      ? "  gap: waiting for the host"
                                             : "  gap";
}

// `rows` maps a key to {label, time_us, count}, in the order of first appearance.
static void add_to_row(json_t *rows, bool merge, const char *label, double microseconds)
{
    g_autofree char *key = merge ? g_strdup(label) : g_strdup_printf("%zu", json_object_size(rows));
    const json_t *row = json_object_get(rows, key);
    json_object_set_new(rows, key,
                        json_pack("{s:s, s:f, s:f}", "label", label, "time_us",
                                  member_number(row, "time_us") + microseconds, "count",
                                  member_number(row, "count") + 1));
}

static void print_trace(FILE *out, const json_t *trace, bool cut_short)
{
    bool merge = json_array_size(trace) > MAX_STEPS_IN_ORDER;
    g_autoptr(json_t) rows = json_object();
    for (size_t i = 0; i < json_array_size(trace); i++) {
        const json_t *step = json_array_get(trace, i);
        g_autofree char *label = step_label(step);
        if (i > 0)
            add_to_row(rows, merge, gap_label(step), timing_gap(trace, i));
        add_to_row(rows, merge, label, member_number(step, "time_us"));
    }
    for (void *at = json_object_iter(rows); at; at = json_object_iter_next(rows, at)) {
        const json_t *row = json_object_iter_value(at);
        double count = member_number(row, "count"), time = member_number(row, "time_us");
        if (count > 1)
            print_row(out, member_text(row, "label"), time, "%.0f times, %s each", count,
                      duration(time / count).text);
        else
            print_row(out, member_text(row, "label"), time, "%s", "");
    }
    if (cut_short)
        print_ink(out, INK_DIM, "    (only the first %zu operations)\n", json_array_size(trace));
}

static void print_whole_program(FILE *out, const json_t *evidence, const json_t *profile)
{
    double in = member_number(profile, "copy_in_us"), back = member_number(profile, "copy_out_us");
    const json_t *trace = json_object_get(profile, "trace");
    print_heading(out, "A whole program");
    print_row(out, "create the CUDA context", member_number(evidence, "context_us"),
              "once a process");
    print_row(out, "allocate the arrays", member_number(profile, "allocation_us"), "%s", "");
    print_row(out, "copy in", in, "%.1f GB/s",
              gigabytes_per_second(member_number(profile, "bytes_in"), in));
    print_row(out, "the call", member_number(profile, "time_us"), "%s",
              json_array_size(trace) > 1 ? "marking each part adds a few us to it" : "");
    print_trace(out, trace, member_number(profile, "operations") > json_array_size(trace));
    print_row(out, "copy out", back, "%.1f GB/s",
              gigabytes_per_second(member_number(profile, "bytes_out"), back));
}

static void print_speedup(FILE *out, double sequential, double own)
{
    double speedup = sequential / own;
    print_ink(out, INK_PLAIN, " %10s", duration(own).text);
    print_ink(out, speedup >= 1 ? INK_GOOD : INK_DIM, " %7.*fx", speedup < 10 ? 2 : 0, speedup);
}

static void print_size(FILE *out, const json_t *size)
{
    double sequential = member_number(size, "sequential_us");
    print_ink(out, INK_PLAIN, "  %-*s %9s", LABEL_WIDTH, member_text(size, "label"),
              duration(sequential).text);
    print_speedup(out, sequential, member_number(size, "time_us"));
    print_speedup(out, sequential, timing_with_transfers(size));
    fputc('\n', out);
}

static void print_sizes(FILE *out, const json_t *sweep, const json_t *profile)
{
    print_heading(out, "Against sequential.c, on one core");
    print_ink(out, INK_DIM, "  %-*s %9s %19s %19s\n", LABEL_WIDTH, "size", "CPU", "the call alone",
              "with transfers");
    for (size_t i = json_array_size(sweep); i-- > 0;)
        print_size(out, json_array_get(sweep, i));
    print_size(out, profile);
}

static void print_rounds(FILE *out, const json_t *profile)
{
    const json_t *rounds = json_object_get(profile, "rounds_us");
    WgSummary steady = timing_summary(profile);
    print_heading(out,
                  steady.outliers ? "Every round, in us (* marks a spike)" : "Every round, in us");
    for (size_t i = 0; i < steady.count; i++) {
        double time = json_number_value(json_array_get(rounds, i));
        bool spike = wg_is_outlier(&steady, time);
        bool last = i + 1 == steady.count || (i + 1) % ROUNDS_A_LINE == 0;
        print_ink(out, spike ? INK_WARN : INK_PLAIN, " %9.1f%s%s", time,
                  spike  ? "*"
                  : last ? ""
                         : " ",
                  last ? "\n" : "");
    }
    print_ink(
        out, INK_PLAIN,
        "  minimum %.1f, mean %.1f, spread %.2f%%, 95%% interval of the median %.1f to %.1f\n",
        steady.min, steady.mean, 100 * steady.spread, steady.low, steady.high);
}

void print_timing(FILE *out, const json_t *evidence)
{
    const json_t *profile = json_object_get(evidence, "profile");
    print_ink(out, INK_PLAIN, "Measured on the %s (driver %s), at %s.\n",
              member_text(evidence, "gpu"), member_text(evidence, "driver"),
              member_text(profile, "label"));
    if (*member_text(evidence, "disturbance"))
        print_ink(out, INK_BAD, "DISTURBED: %s. Do not quote these figures.\n",
                  member_text(evidence, "disturbance"));
    print_one_call(out, profile);
    print_whole_program(out, evidence, profile);
    print_sizes(out, json_object_get(evidence, "sweep"), profile);
    print_rounds(out, profile);
    print_heading(out, "What this says");
    g_autoptr(GPtrArray) notes = timing_notes(evidence);
    for (guint i = 0; i < notes->len; i++) {
        print_wrapped(out, 2, notes->pdata[i]);
        if (i + 1 < notes->len)
            fputc('\n', out);
    }
}
