#include "course/reader.h"

#include <math.h>

enum { MAX_NESTING = 16, MAX_NODES = 100000, MAX_ANCHORS = 1000, MAX_WORD = 4096 };

static void fail_at(Reader *reader, yaml_mark_t mark, const char *message)
{
    if (reader->error)
        return;
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    fail_usage(&reader->error, "%s:%zu:%zu: %s", reader->path, mark.line + 1, mark.column + 1,
               valid);
}

void course_reader_fail(Reader *reader, const Node *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fail_at(reader, node ? node->start_mark : (yaml_mark_t){0}, message);
}

static void fail_syntax(Reader *reader, const yaml_parser_t *parser, const char *text,
                        size_t length)
{
    yaml_mark_t mark = parser->problem_mark;
    const char *advice = "";
    if (parser->error == YAML_READER_ERROR) { // it has an offset, but no line
        for (size_t i = 0; i < MIN(parser->problem_offset, length); i++)
            mark = text[i] == '\n' ? (yaml_mark_t){.line = mark.line + 1}
                                   : (yaml_mark_t){.line = mark.line, .column = mark.column + 1};
        advice = ". Save the file as UTF-8";
    } else if (parser->error == YAML_SCANNER_ERROR && memchr(text, '\t', length)) {
        advice = ". The file has tabs, and YAML indents with spaces only";
    } else if (memmem(text, length, "\u00a0", 2)) {
        advice = ". The file has no-break spaces, as text from a web page does. Use plain ones";
    } else if (memmem(text, length, "```", 3)) {
        advice = ". Remove the ``` lines, which belong to Markdown";
    }
    g_autofree char *message =
        parser->context
            ? g_strdup_printf("%s, %s from line %zu%s", parser->problem, parser->context,
                              parser->context_mark.line + 1, advice)
            : g_strconcat(parser->problem ? parser->problem : "this is not YAML", advice, NULL);
    fail_at(reader, mark, message);
}

// libyaml's loader takes quadratic time on deep nesting and on many anchors, and would pass over a
// second document in silence. A walk over the events refuses all three first.
static void survey(Reader *reader, const char *text, size_t length)
{
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
    int depth = 0, roots = 0, nodes = 0, anchors = 0;
    for (bool more = true; more && !reader->error;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event)) {
            fail_syntax(reader, &parser, text, length);
            break;
        }
        bool mapping = event.type == YAML_MAPPING_START_EVENT;
        bool list = event.type == YAML_SEQUENCE_START_EVENT;
        bool scalar = event.type == YAML_SCALAR_EVENT;
        roots += depth == 0 && (mapping || list || (scalar && event.data.scalar.length));
        depth += mapping || list;
        depth -= event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT;
        anchors += (mapping && event.data.mapping_start.anchor) ||
                   (list && event.data.sequence_start.anchor) ||
                   (scalar && event.data.scalar.anchor);
        if (roots > 1)
            fail_at(reader, event.start_mark, "a second document starts here. Remove the '---'");
        if (depth > MAX_NESTING)
            fail_at(reader, event.start_mark, "this nests deeper than a course ever does");
        if (++nodes > MAX_NODES || anchors > MAX_ANCHORS)
            fail_at(reader, event.start_mark, "the limit is 100000 values and 1000 anchors");
        if (scalar && event.data.scalar.length > MAX_WORD)
            fail_at(reader, event.start_mark, "a value may have at most 4096 bytes");
        more = event.type != YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
}

Node *reader_open(Reader *reader, const char *text, size_t length)
{
    survey(reader, text, length);
    if (reader->error)
        return NULL;
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
    if (!yaml_parser_load(&parser, &reader->document))
        fail_syntax(reader, &parser, text, length);
    yaml_parser_delete(&parser);
    Node *root = reader->error ? NULL : yaml_document_get_root_node(&reader->document);
    if (!root)
        course_reader_fail(reader, NULL,
                           "the file is empty. It needs 'format: 1' and 'assignments'");
    return root;
}

void reader_close(Reader *reader)
{
    yaml_document_delete(&reader->document);
}

void *course_reader_allocate(Reader *reader, size_t count, size_t size)
{
    void *memory = g_malloc0_n(count + 1, size); // the spare one ends a list
    g_ptr_array_add(reader->course->owned, memory);
    return memory;
}

const char *reader_keep(Reader *reader, char *text)
{
    g_ptr_array_add(reader->course->owned, text);
    return text;
}

static const char *scalar_text(const Node *node)
{
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static Node *node_at(Reader *reader, int index)
{
    return yaml_document_get_node(&reader->document, index);
}

Node *read_mapping(Reader *reader, Node *node, const char *what, const char *const *keys)
{
    if (!node || reader->error)
        return NULL;
    if (node->type != YAML_MAPPING_NODE) {
        course_reader_fail(reader, node, "%s needs keys with values, such as '%s: ...'", what,
                           keys[0]);
        return NULL;
    }
    yaml_node_pair_t *pairs = node->data.mapping.pairs.start;
    for (yaml_node_pair_t *pair = pairs; pair < node->data.mapping.pairs.top; pair++) {
        Node *key = node_at(reader, pair->key);
        const char *name = read_string(reader, key, "");
        if (g_ascii_isdigit(name[0]))
            course_reader_fail(reader, key, "'%s' stands alone in %s. Write numbers without commas",
                               name, what);
        else if (!g_strv_contains(keys, name))
            course_reader_fail(reader, key, "unknown key '%s' in %s. Did you mean '%s'?", name,
                               what, nearest_word(name, keys));
        for (yaml_node_pair_t *earlier = pairs; earlier < pair && !reader->error; earlier++)
            if (g_strcmp0(scalar_text(node_at(reader, earlier->key)), name) == 0)
                course_reader_fail(reader, key, "'%s' is given twice in %s", name, what);
        if (reader->error)
            return NULL;
    }
    return node;
}

Node *optional(Reader *reader, Node *mapping, const char *key)
{
    if (!mapping || mapping->type != YAML_MAPPING_NODE)
        return NULL;
    for (yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
         pair < mapping->data.mapping.pairs.top; pair++)
        if (g_strcmp0(scalar_text(node_at(reader, pair->key)), key) == 0)
            return node_at(reader, pair->value);
    return NULL;
}

Node *required(Reader *reader, Node *mapping, const char *key)
{
    Node *value = optional(reader, mapping, key);
    if (!value)
        course_reader_fail(reader, mapping, "'%s' is missing here", key);
    return value;
}

int read_list(Reader *reader, Node *node, const char *what, int least, int most)
{
    if (!node || reader->error)
        return 0;
    if (node->type != YAML_SEQUENCE_NODE) {
        course_reader_fail(reader, node, "'%s' needs a list, such as [a, b]", what);
        return 0;
    }
    int count = node->data.sequence.items.top - node->data.sequence.items.start;
    if (count >= least && count <= most)
        return count;
    course_reader_fail(reader, node, "'%s' takes %d to %d items, not %d", what, least, most, count);
    return 0;
}

Node *list_item(Reader *reader, Node *list, int index)
{
    return node_at(reader, list->data.sequence.items.start[index]);
}

const char *read_string(Reader *reader, Node *node, const char *fallback)
{
    if (!node || reader->error)
        return fallback;
    const char *text = scalar_text(node);
    if (text && *text)
        return reader_keep(reader, g_strdup(text));
    course_reader_fail(reader, node,
                       text ? "a value is missing here" : "a single value is needed here");
    return fallback;
}

int read_word(Reader *reader, Node *node, const char *what, const char *const *words)
{
    const char *word = read_string(reader, node, words[0]);
    for (int i = 0; words[i]; i++)
        if (g_ascii_strcasecmp(word, words[i]) == 0)
            return i;
    course_reader_fail(reader, node, "unknown %s '%s'. Did you mean '%s'?", what, word,
                       nearest_word(word, words));
    return 0;
}

bool read_flag(Reader *reader, Node *node)
{
    return read_word(reader, node, "truth value", WORDS("false", "true", "no", "yes")) % 2;
}

double read_number(Reader *reader, Node *node, const Scope *scope, double least, double most,
                   double fallback)
{
    const char *text = read_string(reader, node, NULL);
    if (!text)
        return fallback;
    double value = 0;
    size_t offset = 0;
    g_autofree char *message = expression_evaluate(text, scope, &value, &offset);
    if (message) {
        yaml_mark_t mark = node->start_mark;
        if (node->end_mark.line == mark.line)
            mark.column += offset + (node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE);
        fail_at(reader, mark, message);
    } else if (value < least || value > most) {
        course_reader_fail(reader, node, "this is %.15g, but it must lie from %.15g to %.15g",
                           value, least, most);
    }
    return reader->error ? fallback : value;
}

double read_whole(Reader *reader, Node *node, const Scope *scope, double least, double most,
                  double fallback)
{
    double value = read_number(reader, node, scope, least, most, fallback);
    if (value == floor(value))
        return value;
    course_reader_fail(reader, node, "this is %.15g, not a whole number. ceil() and floor() round",
                       value);
    return fallback;
}
