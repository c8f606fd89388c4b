// Turns what nvcc prints into findings. Three programs speak through it, each in its own way:
//
//   scan.cu(12): error: ...                   the CUDA front end
//   scan.cu:12:5: error: ...                  the preprocessor and the host compiler
//   ptxas unit.ptx, line 45; error   : ...    the assembler, about a line of PTX
#include "compile/internal.h"

#include <stdlib.h>

enum { MAX_OF_A_SEVERITY = 20, MAX_MESSAGE = 600, MAX_LOG = 64 << 10 };

// Every branch has the same groups: file, line, severity and message.
#define DIAGNOSTIC                                                                                 \
    "^(?|(\\S.*?)\\((\\d+)\\): (?:catastrophic |internal )?([Ee]rror|[Ww]arning)(?: #[-\\w]+)?: "  \
    "(.*)"                                                                                         \
    "|(\\S.*?):(\\d+):(?:\\d+:)? (?:fatal )?([Ee]rror|[Ww]arning): (.*)"                           \
    "|(ptxas)(?: .*?, line (\\d+);)? (error|fatal|warning) *: (.*))$"

json_t *build_finding(Build *build, ProgramState state, const char *kind, const char *file,
                      int line, const char *format, ...)
{
    // Using a forbidden library explains any other trouble, and so does a lack of ours.
    static const int rank[] = {
        [PROGRAM_REJECTED] = 1, [PROGRAM_UNSUPPORTED] = 2, [PROGRAM_FORBIDDEN] = 3};
    if (rank[state] > rank[build->state])
        build->state = state;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const json_t *own = file ? own_file(build->files, file) : NULL;
    const char *severity = state == PROGRAM_READY ? "warning" : "error";
    g_autoptr(json_t) finding =
        json_pack("{s:s, s:s, s:s, s:i, s:o}", "kind", kind, "severity", severity, "file",
                  member_text(own ?: json_array_get(build->files, 0), "name"), "line",
                  own ? line : 0, "message", json_textf("%.*s", MAX_MESSAGE, message));

    size_t alike = 0, errors = 0, i;
    const json_t *other;
    json_array_foreach (build->findings, i, other) {
        if (member_number(other, "line") == member_number(finding, "line") &&
            strcmp(member_text(other, "message"), member_text(finding, "message")) == 0)
            return NULL; // the file is read once for the host and once for the device
        alike += strcmp(member_text(other, "severity"), severity) == 0;
        errors += strcmp(member_text(other, "severity"), "error") == 0;
    }
    if (alike >= MAX_OF_A_SEVERITY)
        return NULL;
    json_array_insert(build->findings, state == PROGRAM_READY ? i : errors, finding);
    return finding;
}

void report_entry(Build *build, const char *message)
{
    const Assignment *entry = build->request->entry;
    g_autofree char *pattern = g_strdup_printf("\\w[\\s*&]+%s\\s*\\(", entry->name);
    int line = source_line_of(g_ptr_array_index(build->sources->files, 0), pattern);
    g_autofree char *signature = assignment_signature(entry);
    const char *file = member_text(json_array_get(build->files, 0), "staged");
    bool missing = strstr(message, "global scope has no") || strstr(message, "undefined reference");
    bool on_device = strstr(message, "__global__") || strstr(message, "__device__");
    json_t *finding =
        build_finding(build, PROGRAM_REJECTED, "compile", file, line,
                      missing     ? "the entry function %s is missing: the file must define %s"
                      : on_device ? "%s must be a host function that launches your kernels: %s"
                                  : "%s has the wrong signature: it must be %s",
                      entry->name, signature);
    json_object_set_new(finding, "fix",
                        json_text(on_device
                                      ? "Give the kernel another name, and launch it from "
                                        "that function."
                                      : "Keep the name and the types exactly, const included, "
                                        "outside any namespace or class."));
}

// Inside a library's header, the place that helps is the user's line that led there.
static int own_line_in(const Build *build, const char *context, char **file)
{
    g_autoptr(GRegex) pattern = byte_pattern("at line (\\d+) of (.*)$|from ([^:\\n]+):(\\d+)");
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, context, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        bool included = g_match_info_get_match_count(match) > 3;
        g_autofree char *name = g_match_info_fetch(match, included ? 3 : 2);
        g_autofree char *line = g_match_info_fetch(match, included ? 4 : 1);
        if (own_file(build->files, g_strstrip(name))) {
            g_free(*file);
            *file = g_steal_pointer(&name);
            return (int)strtol(line, NULL, 10);
        }
    }
    return 0;
}

// Gives true if the error is no fault of the source.
static bool report_lack(Build *build, const char *file, int line, const char *message)
{
    g_autofree char *header = first_match("^([\\w.]+): No such file", message);
    const char *library = header ? vendor_library(header) : NULL;
    if (library && !check_forbidden(build, library, file, line, "includes its header"))
        build_finding(build, PROGRAM_UNSUPPORTED, "unsupported", file, line,
                      "%s is not installed with this CUDA toolkit", header);
    bool separate = strstr(message, "separate compilation mode") ||
                    (strstr(message, "Unresolved extern function") &&
                     (build->sources->root_count > 1 || strstr(message, "'cuda")));
    if (separate)
        build_finding(build, PROGRAM_UNSUPPORTED, "unsupported", file, line,
                      "launches from a kernel, and device functions in another file, need separate "
                      "compilation (-rdc), which is not supported: %s",
                      message);
    return library || separate;
}

static bool has_errors(const Build *build)
{
    return build->state != PROGRAM_READY;
}

static void read_diagnostic(Build *build, int unit, const GMatchInfo *match, const char *context)
{
    g_autofree char *file = g_match_info_fetch(match, 1), *number = g_match_info_fetch(match, 2);
    g_autofree char *severity = g_match_info_fetch(match, 3),
                    *message = g_match_info_fetch(match, 4);
    bool warning = g_ascii_tolower(*severity) == 'w';
    int line = (int)strtol(number, NULL, 10);
    if (strstr(message, "assembly aborted due to errors"))
        return;
    if (g_str_has_suffix(file, SHIM_FILE)) {
        if (warning || has_errors(build))
            return; // an earlier error may have hidden the function
        if (g_str_has_prefix(message, "expected") || strstr(message, "not allowed here") ||
            strstr(context, "warpgrade_void warpgrade_call"))
            build_finding(build, PROGRAM_REJECTED, "compile", NULL, 0,
                          "the file ends too early: a closing brace or a semicolon is missing");
        else
            report_entry(build, message);
        return;
    }
    if (strcmp(file, "ptxas") == 0) {
        g_autofree char *ptx = build_kept(build, unit, ".ptx", NULL);
        line = ptx_source_line(build, ptx ?: "", line, &file);
    } else if (!own_file(build->files, file)) {
        if (warning)
            return;
        line = own_line_in(build, context, &file);
    }
    if (!warning && report_lack(build, file, line, message))
        return;
    json_t *finding = build_finding(build, warning ? PROGRAM_READY : PROGRAM_REJECTED, "compile",
                                    file, line, "%s", message);
    g_autofree char *fix = finding && !warning ? advice_for(message, build->request->arch) : NULL;
    if (fix)
        json_object_set_new(finding, "fix", json_text(fix));
}

void build_log(Build *build, const char *output)
{
    g_autoptr(GRegex) noise = byte_pattern("^(?:ptxas info .*|\\s+\\d+ bytes stack frame.*)\\n"
                                           "|/[^\\s\"]*/" SOURCE_FOLDER "/");
    g_autofree char *shown = g_regex_replace_literal(noise, output, -1, 0, "", 0, NULL);
    if (shown && build->log->len < MAX_LOG)
        g_string_append_printf(build->log, "%.*s", (int)(MAX_LOG - build->log->len), shown);
}

void read_diagnostics(Build *build, int unit, const char *output)
{
    build_log(build, output);
    g_autoptr(GRegex) pattern = byte_pattern(DIAGNOSTIC);
    g_autoptr(GMatchInfo) match = NULL;
    int previous_end = 0, budget = 50 * MAX_OF_A_SEVERITY;
    for (g_regex_match(pattern, output, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int start, end;
        g_match_info_fetch_pos(match, 0, &start, &end);
        // The front end explains itself after a message, up to an empty line, and gcc before it.
        const char *after = output + end, *stop = strstr(after, "\n\n") ?: strchr(after, '\0');
        g_autofree char *context = g_strdup_printf("%.*s\n%.*s", (int)(stop - after), after,
                                                   start - previous_end, output + previous_end);
        read_diagnostic(build, unit, match, context);
        previous_end = end;
        if (has_errors(build) && --budget == 0)
            break;
    }
}
