#include "report/run.h"

#include "base/repeats.h"
#include "report/terminal.h"

enum { MAX_SHOWN = 20, NAME_WIDTH = 32 };

static const struct {
    const char *metric, *heading;
} EFFICIENCIES[] = {{"shared_efficiency", "shared"},
                    {"bank_efficiency", "banks"},
                    {"global_load_efficiency", "loads"},
                    {"global_store_efficiency", "stores"}};

// Of a long name, the namespaces are what can best be spared.
static const char *short_name(const char *name)
{
    const char *last = g_strrstr_len(name, (gssize)strcspn(name, "<"), "::");
    return last && strlen(name) > NAME_WIDTH - 3 ? last + 2 : name;
}

static void print_kernel(FILE *out, const json_t *kernel)
{
    const json_t *metrics = json_object_get(kernel, "metrics");
    const char *name = short_name(member_text(kernel, "name"));
    print_ink(out, INK_PLAIN, "%-*.*s%s %8.0f %14.0f", NAME_WIDTH - 3, NAME_WIDTH - 3, name,
              strlen(name) > NAME_WIDTH - 3 ? "..." : "   ", member_number(metrics, "launches"),
              member_number(metrics, "warp_instructions"));
    for (size_t i = 0; i < G_N_ELEMENTS(EFFICIENCIES); i++) {
        const json_t *value = json_object_get(metrics, EFFICIENCIES[i].metric);
        if (json_is_number(value))
            fprintf(out, " %7.2f%%", json_number_value(value));
        else
            fprintf(out, " %8s", "-");
    }
    fputc('\n', out);
}

static void print_kernels(FILE *out, const json_t *kernels)
{
    if (!json_array_size(kernels))
        return;
    print_ink(out, INK_BOLD, "%-*s %8s %14s", NAME_WIDTH, "kernel", "launches", "instructions");
    for (size_t i = 0; i < G_N_ELEMENTS(EFFICIENCIES); i++)
        print_ink(out, INK_BOLD, " %8s", EFFICIENCIES[i].heading);
    fputc('\n', out);
    for (size_t i = 0; i < json_array_size(kernels); i++)
        print_kernel(out, json_array_get(kernels, i));
}

// Gives how many there are, whether or not they are printed.
static size_t print_new(FILE *out, const json_t *findings, const char *severity, json_t *shown)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (strcmp(member_text(finding, "severity"), severity) != 0)
            continue;
        count++;
        if (json_array_size(shown) < MAX_SHOWN &&
            !findings_hold(shown, json_array_size(shown), finding)) {
            json_array_append(shown, finding);
            fputc('\n', out);
            print_finding(out, finding);
        }
    }
    return count;
}

void print_new_errors(FILE *out, const json_t *findings, json_t *shown)
{
    print_new(out, findings, "error", shown);
}

static size_t print_rest(FILE *out, const json_t *findings, const char *severity, json_t *shown)
{
    size_t count = print_new(out, findings, severity, shown);
    if (count > MAX_SHOWN)
        fprintf(out, "\n%zu more %ss are not shown. --report writes them all.\n", count - MAX_SHOWN,
                severity);
    return count;
}

void print_run(FILE *out, const json_t *report, json_t *shown, bool gave_times)
{
    const json_t *findings = json_object_get(report, "findings");
    g_autoptr(json_t) shown_warnings = json_array();
    size_t errors = print_rest(out, findings, "error", shown);
    size_t warnings = print_rest(out, findings, "warning", shown_warnings);
    fputc('\n', out);
    print_kernels(out, json_object_get(report, "kernels"));
    if (gave_times)
        print_ink(out, INK_WARN, "Event times on the CPU device are not GPU times.\n");
    if (member_flag(report, "interrupted"))
        print_ink(out, INK_WARN,
                  "The program was interrupted. This is what was found until then.\n");
    print_ink(out, errors ? INK_BAD : INK_GOOD, "warpgrade: %zu error%s, %zu warning%s\n", errors,
              errors == 1 ? "" : "s", warnings, warnings == 1 ? "" : "s");
}
