// Coloured and wrapped text, and one finding.
#include "report/terminal.h"

#include <unistd.h>

enum { WIDTH = 100 };

static bool wants_colour(FILE *out)
{
    const char *no_colour = g_getenv("NO_COLOR");
    return isatty(fileno(out)) && !(no_colour && *no_colour) &&
           g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

// Students' text must not move the cursor or recolour a TA's terminal.
static void put_plain(FILE *out, const char *text, gssize length)
{
    g_autofree char *valid = g_utf8_make_valid(text, length);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        if (*at == '\n' || *at == '\t' || !g_unichar_iscntrl(g_utf8_get_char(at)))
            fwrite(at, 1, g_utf8_next_char(at) - at, out);
        else if (*at != '\r')
            fputc('?', out);
    }
}

void print_ink(FILE *out, Ink ink, const char *format, ...)
{
    static const char *const codes[] = {[INK_BOLD] = "1",
                                        [INK_DIM] = "2",
                                        [INK_GOOD] = "32",
                                        [INK_WARN] = "33",
                                        [INK_BAD] = "1;31"};
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    bool colour = ink != INK_PLAIN && wants_colour(out);
    if (colour)
        fprintf(out, "\033[%sm", codes[ink]);
    put_plain(out, text, -1);
    if (colour)
        fputs("\033[0m", out);
}

void print_wrapped(FILE *out, int indent, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        if (indent + length > WIDTH) {
            const char *space = g_strrstr_len(text, WIDTH - indent + 1, " ");
            length = space && space > text ? (size_t)(space - text) : strcspn(text + 1, " \n") + 1;
        }
        fprintf(out, "%*s", indent, "");
        put_plain(out, text, length);
        fputc('\n', out);
        text += length + (text[length] != '\0');
    }
}

static void print_place(FILE *out, Ink ink, const json_t *place)
{
    const char *file = member_text(place, "file");
    int line = member_number(place, "line");
    if (*file && line > 0)
        print_ink(out, ink, "%s:%d  ", file, line);
    else if (*file)
        print_ink(out, ink, "%s  ", file);
}

static void print_source(FILE *out, const json_t *place)
{
    const char *source = member_text(place, "source");
    if (!*source)
        return;
    print_ink(out, INK_DIM, "%5d | ", (int)member_number(place, "line"));
    print_ink(out, INK_PLAIN, "%.200s\n", source);
}

void print_finding(FILE *out, const json_t *finding)
{
    bool error = strcmp(member_text(finding, "severity"), "error") == 0;
    print_place(out, INK_BOLD, finding);
    print_ink(out, error ? INK_BAD : INK_WARN, "%s%s", error ? "error: " : "",
              member_text(finding, "message"));
    if (error && *member_text(finding, "case"))
        print_ink(out, INK_DIM, "  (%s)", member_text(finding, "case"));
    fputc('\n', out);
    print_source(out, finding);
    const json_t *related = json_object_get(finding, "related");
    for (size_t i = 0; i < json_array_size(related); i++) {
        const json_t *place = json_array_get(related, i);
        fputs("  ", out);
        print_place(out, INK_PLAIN, place);
        print_ink(out, INK_PLAIN, "%s\n", member_text(place, "note"));
        if (member_number(place, "line") != member_number(finding, "line"))
            print_source(out, place);
    }
    print_wrapped(out, 6, member_text(finding, "detail"));
    print_wrapped(out, 6, member_text(finding, "fix"));
}
