// The correctness cases: which passed, where the wrong cells lie, and arrays shown as images.
#include "report/html_parts.h"

#include <png.h>

enum { MAP_WIDTH = 320, MAP_HEIGHT = 240, LARGEST_CELL = 20, DETAILED_CASES = 4 };
enum { PICTURE_WIDTH = 320, PICTURE_HEIGHT = 360 };

static const char *text_at(const json_t *array, size_t index)
{
    const char *text = json_string_value(json_array_get(array, index));
    return text ? text : "";
}

// One path for all the cells that hold `mark`, with a rectangle for each run of them.
static void draw_cells(GString *page, const json_t *rows, char mark, size_t cell)
{
    for (size_t y = 0; y < json_array_size(rows); y++) {
        const char *row = text_at(rows, y);
        for (const char *at = row; (at = strchr(at, mark));) {
            size_t run = strspn(at, (char[]){mark, 0}), x = (at - row) * cell;
            g_string_append_printf(page, "M%zu %zuh%zuv%zuH%zuz", x, y * cell, run * cell, cell, x);
            at += run;
        }
    }
}

static void add_map(GString *page, const json_t *mismatch)
{
    const json_t *map = json_object_get(mismatch, "map"), *rows = json_object_get(map, "rows");
    size_t height = json_array_size(rows), width = strlen(text_at(rows, 0));
    if (!width || !height)
        return;
    size_t cell = MIN(MAP_WIDTH / width, MAP_HEIGHT / height);
    cell = CLAMP(cell, 2, LARGEST_CELL);
    size_t id = page->len; // no two maps start at one place in the page
    g_string_append_printf(
        page,
        "<figure><svg role=\"img\" aria-label=\"Map of the wrong values\" width=\"%zu\" "
        "height=\"%zu\"><pattern id=\"hatch%zu\" width=\"4\" height=\"4\" "
        "patternUnits=\"userSpaceOnUse\" patternTransform=\"rotate(45)\"><path class=\"hatch\" "
        "d=\"M2 0v4\"/></pattern><rect class=\"free\" width=\"100%%\" height=\"100%%\"/>"
        "<path class=\"wrong\" d=\"",
        width * cell, height * cell, id);
    draw_cells(page, rows, 'x', cell);
    g_string_append_printf(page, "\"/><path fill=\"url(#hatch%zu)\" d=\"", id);
    draw_cells(page, rows, '?', cell);
    html_printf(page,
                "\"/></svg><figcaption>All of <code>%s</code>. Solid: wrong. Hatched: never "
                "written.",
                member_text(mismatch, "argument"));
    if (member_number(map, "fold") > 0)
        g_string_append_printf(page, "<br>A row holds %.0f values.", member_number(map, "fold"));
    if (member_number(map, "cell_rows") * member_number(map, "cell_columns") > 1)
        g_string_append_printf(page, "<br>A cell stands for %.0f × %.0f values.",
                               member_number(map, "cell_rows"), member_number(map, "cell_columns"));
    g_string_append(page, "</figcaption></figure>\n");
}

static void add_window(GString *page, const json_t *window, const char *key, const char *caption)
{
    const json_t *rows = json_object_get(window, key), *row;
    if (!json_array_size(rows))
        return;
    g_string_append(page, "<figure><table class=\"window\"><tr><th></th>");
    for (size_t x = 0; x < json_array_size(json_array_get(rows, 0)); x++)
        g_string_append_printf(page, "<th>%.0f</th>", member_number(window, "column") + x);
    size_t y;
    json_array_foreach (rows, y, row) {
        const json_t *wrong = json_array_get(json_object_get(window, "wrong"), y);
        g_string_append_printf(page, "</tr>\n<tr><th>%.0f</th>", member_number(window, "row") + y);
        for (size_t x = 0; x < json_array_size(row); x++) {
            g_string_append(page, !json_is_true(json_array_get(wrong, x)) ? "<td>"
                                  : strcmp(key, "got") == 0               ? "<td class=\"bad\">✗ "
                                                            : "<td style=\"font-weight:700\">");
            html_text(page, text_at(row, x));
            g_string_append(page, "</td>");
        }
    }
    g_string_append_printf(page, "</tr></table><figcaption>%s</figcaption></figure>\n", caption);
}

static void add_failure(GString *page, const json_t *failed, bool first)
{
    const json_t *mismatch = json_object_get(failed, "mismatch");
    const char *message = member_text(mismatch, "message");
    html_printf(page, "<details%s><summary><b>%s</b>: %s</summary>\n", first ? " open" : "",
                member_text(failed, "label"), *message ? message : member_text(failed, "message"));
    if (*member_text(mismatch, "pattern"))
        html_printf(page, "<p>%s</p>", member_text(mismatch, "pattern"));
    g_string_append(page, "<div class=\"row\">");
    add_map(page, mismatch);
    add_window(page, json_object_get(mismatch, "window"), "got", "Your values");
    add_window(page, json_object_get(mismatch, "window"), "want", "The right values");
    g_string_append(page, "</div>");
    if (*member_text(failed, "output"))
        html_printf(page, "<p class=\"dim\">It printed:</p><pre>%s</pre>",
                    member_text(failed, "output"));
    g_string_append(page, "</details>\n");
}

void html_cases(GString *page, const json_t *result)
{
    const json_t *cases = json_object_get(result, "cases"), *item;
    size_t i, passed = 0, detailed = 0, count = json_array_size(cases);
    if (!count || strcmp(member_text(result, "verdict"), "not-attempted") == 0)
        return;
    json_array_foreach (cases, i, item)
        passed += member_flag(item, "passed");
    if (passed == count)
        g_string_append_printf(page, "<details><summary>All %zu cases pass</summary>\n", count);
    else
        g_string_append_printf(page, "<h3>Correctness <small>%zu of %zu cases pass</small></h3>\n",
                               passed, count);

    g_string_append(page, "<ul class=\"row cases\">");
    json_array_foreach (cases, i, item) {
        const char *label = member_text(item, "label");
        g_string_append(page, member_flag(item, "passed") ? "<li class=\"badge good\">✓ "
                                                          : "<li class=\"badge bad\">✗ ");
        html_text(page, *label ? label : "hidden case");
        g_string_append(page, "</li>");
    }
    g_string_append(page, passed == count ? "</ul></details>\n" : "</ul>\n");

    json_array_foreach (cases, i, item) {
        bool has_detail = json_is_object(json_object_get(item, "mismatch")) ||
                          *member_text(item, "output") || !detailed;
        if (!member_flag(item, "passed") && *member_text(item, "label") && has_detail &&
            detailed < DETAILED_CASES)
            add_failure(page, item, detailed++ == 0);
    }
}

// The picture as a PNG file in Base64, or NULL if its size and its bytes disagree.
static char *encode_png(const json_t *picture, double width, double height)
{
    gsize length = 0;
    g_autofree guchar *grey = g_base64_decode(member_text(picture, "grey"), &length);
    if (width < 1 || height < 1 || width * height != (double)length)
        return NULL;
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = width,
                       .height = height,
                       .format = PNG_FORMAT_GRAY,
                       .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    g_autofree guchar *file = g_malloc(size);
    if (!png_image_write_to_memory(&image, file, &size, 0, grey, 0, NULL))
        return NULL;
    return g_base64_encode(file, size);
}

void html_pictures(GString *page, const json_t *result)
{
    const json_t *pictures = json_object_get(result, "pictures"), *picture;
    if (!json_array_size(pictures))
        return;
    g_string_append(page, "<h3>Pictures <small>in a difference, wrong pixels are "
                          "white</small></h3>\n<div class=\"row\">");
    size_t i;
    json_array_foreach (pictures, i, picture) {
        double width = member_number(picture, "width"), height = member_number(picture, "height");
        g_autofree char *png = encode_png(picture, width, height);
        if (!png)
            continue;
        double zoom = MIN(PICTURE_WIDTH / width, PICTURE_HEIGHT / height);
        html_printf(page,
                    "<figure><img alt=\"%s\" width=\"%.0f\" height=\"%.0f\" "
                    "src=\"data:image/png;base64,",
                    member_text(picture, "label"), MAX(width * zoom, 4), MAX(height * zoom, 4));
        g_string_append(page, png);
        html_printf(page, "\"><figcaption>%s</figcaption></figure>\n",
                    member_text(picture, "label"));
    }
    g_string_append(page, "</div>\n");
}
