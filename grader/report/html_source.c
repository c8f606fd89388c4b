// The student's source, with each line's memory traffic beside it and its findings below it.
#include "report/html_parts.h"

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// The line of the listing that `place` names, or 0 if it lies elsewhere.
static json_int_t listed_line(const json_t *result, const json_t *place)
{
    const json_t *source = json_object_get(result, "source");
    bool here = *member_text(source, "text") && strcmp(base_name(member_text(place, "file")),
                                                       base_name(member_text(source, "file"))) == 0;
    return here ? MAX(json_integer_value(json_object_get(place, "line")), 0) : 0;
}

bool html_place(GString *page, const json_t *result, const json_t *place)
{
    json_int_t line = listed_line(result, place);
    if (line)
        html_printf(page, "<a href=\"#%s-%lld\">line %lld</a>", member_text(result, "assignment"),
                    line, line);
    else if (member_number(place, "line") > 0)
        html_printf(page, "<code>%s:%.0f</code>", member_text(place, "file"),
                    member_number(place, "line"));
    else
        return false;
    return true;
}

static bool is_error(const json_t *finding)
{
    return strcmp(member_text(finding, "severity"), "error") == 0;
}

static void add_finding(GString *page, const json_t *result, const json_t *finding, bool in_listing)
{
    bool error = is_error(finding);
    html_printf(page, "<div class=\"finding%s\"><p><span class=\"badge %s\">%s %s</span> <b>%s</b>",
                error ? " error" : "", error ? "bad" : "warn",
                error ? "✗ error:" : "▲ warning:", member_text(finding, "kind"),
                member_text(finding, "message"));
    if (!in_listing && member_number(finding, "line") > 0) {
        g_string_append(page, "\n");
        html_place(page, result, finding);
        html_printf(page, " <code>%s</code>", member_text(finding, "source"));
    }
    g_string_append(page, "</p>");
    if (*member_text(finding, "detail"))
        html_printf(page, "<p>%s</p>", member_text(finding, "detail"));

    size_t i;
    const json_t *other;
    json_array_foreach (json_object_get(finding, "related"), i, other) {
        g_string_append(page, "<p>");
        html_place(page, result, other);
        html_printf(page, " %s <code class=\"dim\">%s</code></p>", member_text(other, "note"),
                    member_text(other, "source"));
    }
    if (*member_text(finding, "fix"))
        html_printf(page, "<p><b>Try:</b> %s</p>", member_text(finding, "fix"));
    if (error && *member_text(finding, "case"))
        html_printf(page, "<p class=\"dim\">Seen with %s.</p>", member_text(finding, "case"));
    html_access(page, json_object_get(finding, "access"));
    g_string_append(page, "</div>\n");
}

static double metric(const json_t *metrics, const char *space, const char *kind, const char *what)
{
    char name[64];
    g_snprintf(name, sizeof name, "%s_%s_%s", space, kind, what);
    return member_number(metrics, name);
}

static void add_traffic(GString *page, const json_t *metrics, bool warned)
{
    g_string_append(page, "<span class=\"traffic\">");
    for (const char *const *kind = (const char *[]){"load", "store", NULL}; *kind; kind++) {
        double requests = metric(metrics, "global", *kind, "requests");
        if (requests > 0) {
            double used = metric(metrics, "global", *kind, "efficiency");
            bool wasteful = warned && used < 100;
            g_string_append_printf(
                page, "<span class=\"%s\">%sglobal %s: %.3g sectors a request, %.3g%% used</span>",
                wasteful ? "warn" : "dim", wasteful ? "▲ " : "", *kind,
                metric(metrics, "global", *kind, "sectors") / requests, used);
        }
        requests = metric(metrics, "shared", *kind, "requests");
        double conflicts = metric(metrics, "shared", *kind, "conflicts");
        if (requests > 0 && conflicts > 0)
            g_string_append_printf(
                page, "<span class=\"warn\">▲ shared %s: %.0f conflicts in %.0f requests</span>",
                *kind, conflicts, requests);
        else if (requests > 0)
            g_string_append_printf(page, "<span class=\"dim\">shared %s: no conflicts</span>",
                                   *kind);
    }
    g_string_append(page, "</span>");
}

static bool is_keyword(const char *word, size_t length)
{
    static const char keywords[] = " auto bool break case char const constexpr continue default do "
                                   "double else extern float for if inline int long return short "
                                   "sizeof static struct switch template typename unsigned using "
                                   "void volatile while ";
    if (length > 2 && word[0] == '_' && word[1] == '_')
        return true; // CUDA's own words, such as __shared__ and __syncthreads
    for (const char *at = keywords; (at = memmem(at, strlen(at), word, length)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool in_word(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

// Gives the end of the token at `at`, and in `tag` the element that it belongs in, or 0.
static const char *scan_token(const char *at, bool *in_comment, char *tag)
{
    const char *end = at + 1;
    *tag = 0;
    if (*in_comment || (at[0] == '/' && at[1] == '*')) {
        const char *close = strstr(*in_comment ? at : at + 2, "*/");
        *in_comment = !close;
        *tag = 'i';
        return close ? close + 2 : at + strlen(at);
    }
    if (at[0] == '/' && at[1] == '/') {
        *tag = 'i';
        return at + strlen(at);
    }
    if (*at == '"') {
        while (*end && *end != '"')
            end += end[0] == '\\' && end[1] ? 2 : 1;
        return *end ? end + 1 : end;
    }
    if (in_word(*at)) {
        while (in_word(*end))
            end++;
        *tag = is_keyword(at, end - at) ? 'b' : 0;
    }
    return end;
}

static void add_span(GString *page, const char *from, const char *to)
{
    if (from == to)
        return;
    g_autofree char *escaped = g_markup_escape_text(from, to - from);
    g_string_append(page, escaped);
}

static void add_code(GString *page, const char *line, bool *in_comment)
{
    const char *plain = line, *at = line;
    while (*at) {
        char tag;
        const char *end = scan_token(at, in_comment, &tag);
        if (tag) {
            add_span(page, plain, at);
            g_string_append(page, tag == 'b' ? "<b>" : "<i>");
            add_span(page, at, end);
            g_string_append(page, tag == 'b' ? "</b>" : "</i>");
            plain = end;
        }
        at = end;
    }
    add_span(page, plain, at);
}

// What stands beside one line.
typedef struct {
    const json_t *metrics;
    GSList *findings;
} Margin;

static void add_line(GString *page, const json_t *result, const char *anchor, size_t number,
                     const char *text, const Margin *margin, bool *in_comment)
{
    const char *tone = "", *sign = "";
    bool uncoalesced = false;
    for (const GSList *item = margin->findings; item; item = item->next) {
        if (is_error(item->data))
            tone = " error", sign = "✗ ";
        else if (!*tone)
            tone = " warning", sign = "▲ ";
        uncoalesced |= strcmp(member_text(item->data, "kind"), "uncoalesced") == 0;
    }
    g_string_append_printf(page, "<div class=\"line%s\" id=\"%s-%zu\"><span>%s%zu</span><code>",
                           tone, anchor, number, sign, number);
    add_code(page, text, in_comment);
    g_string_append(page, "</code>");
    if (margin->metrics)
        add_traffic(page, margin->metrics, uncoalesced);
    g_string_append(page, "</div>\n");
    for (const GSList *item = margin->findings; item; item = item->next)
        add_finding(page, result, item->data, true);
}

void html_source(GString *page, const json_t *result)
{
    const json_t *source = json_object_get(result, "source"), *item;
    const json_t *findings = json_object_get(result, "findings");
    g_auto(GStrv) lines = g_strsplit(member_text(source, "text"), "\n", -1);
    size_t count = g_strv_length(lines), i;
    if (count && !*lines[count - 1])
        count--;
    if (!count && !json_array_size(findings))
        return;
    html_printf(page, "<h3>Your code <small>%s</small></h3>\n", member_text(source, "file"));

    g_autoptr(GArray) all = g_array_new(FALSE, TRUE, sizeof(Margin));
    Margin *margins = &g_array_index(g_array_set_size(all, count + 1), Margin, 0);
    json_array_foreach (json_object_get(result, "lines"), i, item) {
        size_t line = listed_line(result, item);
        if (line <= count)
            margins[line].metrics = json_object_get(item, "metrics");
    }
    json_array_foreach (findings, i, item) {
        size_t line = listed_line(result, item);
        if (line && line <= count)
            margins[line].findings = g_slist_append(margins[line].findings, (void *)item);
        else
            add_finding(page, result, item, false);
    }
    if (!count)
        return;

    g_autofree char *anchor = g_markup_escape_text(member_text(result, "assignment"), -1);
    bool in_comment = false;
    g_string_append(page, "<div class=\"code\">\n");
    for (size_t line = 1; line <= count; line++) {
        add_line(page, result, anchor, line, g_strchomp(lines[line - 1]), &margins[line],
                 &in_comment);
        g_slist_free(margins[line].findings);
    }
    g_string_append(page, "</div>\n");
}
