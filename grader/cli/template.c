#include "cli/template.h"

char *template_fill(const char *name, const char *const *pairs, GError **error)
{
    g_autofree char *path = share_path(name), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    GString *filled = g_string_new(text);
    for (; *pairs; pairs += 2)
        g_string_replace(filled, pairs[0], pairs[1], 0);
    return g_string_free(filled, FALSE);
}
