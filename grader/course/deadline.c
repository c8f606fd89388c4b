// An assignment's deadline and late penalty.
#include "course/sections.h"

static GTimeZone *read_zone(Reader *reader, Node *node)
{
    const char *name = read_string(reader, node, "UTC");
    // GLib also takes POSIX rules, where UTC+1 lies west of Greenwich, and any file's path.
    bool plain = g_regex_match_simple(
        "^(UTC|[+-]\\d\\d:?\\d\\d|[A-Za-z_]+(/[A-Za-z0-9_+-]+){1,2})\\z", name, 0, 0);
    GTimeZone *zone = plain && reader->on_disk ? g_time_zone_new_identifier(name) : NULL;
    if (!plain || (!zone && reader->on_disk))
        course_reader_fail(
            reader, node,
            "unknown time zone '%s'. Write one such as Europe/Berlin, America/New_York or "
            "UTC (the tzdata package lists them)",
            name);
    return zone ? zone : g_time_zone_new_utc();
}

// The year comes first, since 01/02 means two days. A time is needed, since a day has two ends.
static GDateTime *parse_due(const char *text, GTimeZone *zone, bool *has_offset)
{
    g_autoptr(GRegex) form = g_regex_new(
        "^(\\d{4})[-/.](\\d\\d?)[-/.](\\d\\d?)(?:T| +)(\\d\\d?):(\\d\\d)(?::(\\d\\d)(?:\\.\\d+)?)?"
        " *([AP]M)? *(Z|[+-]\\d\\d(?::?\\d\\d)?)?\\z",
        G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return NULL;
    int field[6];
    for (int i = 0; i < 6; i++) {
        g_autofree char *digits = g_match_info_fetch(match, i + 1);
        field[i] = digits ? g_ascii_strtoll(digits, NULL, 10) : 0;
    }
    g_autofree char *half = g_match_info_fetch(match, 7), *offset = g_match_info_fetch(match, 8);
    if (half && *half) {
        if (field[3] < 1 || field[3] > 12)
            return NULL;
        field[3] = field[3] % 12 + (g_ascii_toupper(*half) == 'P' ? 12 : 0);
    }
    *has_offset = offset && *offset;
    g_autoptr(GTimeZone) written =
        *has_offset ? g_time_zone_new_identifier(g_ascii_isalpha(*offset) ? "UTC" : offset)
                    : g_time_zone_ref(zone);
    return written ? g_date_time_new(written, field[0], field[1], field[2], field[3], field[4],
                                     field[5])
                   : NULL;
}

void read_deadline(Reader *reader, Node *node, Deadline *deadline)
{
    if (!read_mapping(reader, node, "the deadline",
                      WORDS("due", "timezone", "grace_minutes", "percent_per_day", "max_percent")))
        return;
    Node *due = required(reader, node, "due"), *zone = optional(reader, node, "timezone");
    const char *text = read_string(reader, due, "");
    bool has_offset = false;
    deadline->zone = read_zone(reader, zone);
    g_autoptr(GDateTime) moment = parse_due(text, deadline->zone, &has_offset);
    if (moment && !zone) {
        g_time_zone_unref(deadline->zone);
        deadline->zone = g_time_zone_ref(g_date_time_get_timezone(moment));
    }
    deadline->due = moment ? g_date_time_to_timezone(moment, deadline->zone) : NULL;
    if (!deadline->due)
        course_reader_fail(
            reader, due, "'%s' is not a clear date and time. Write it year first: 2027-01-15 23:59",
            text);
    else if (!zone && !has_offset)
        course_reader_fail(reader, node, "the deadline needs a 'timezone', such as Europe/Berlin");

    deadline->grace_minutes =
        read_number(reader, optional(reader, node, "grace_minutes"), NULL, 0, 1e6, 0);
    deadline->percent_per_day =
        read_number(reader, optional(reader, node, "percent_per_day"), NULL, 0, 100, 0);
    deadline->max_percent =
        read_number(reader, optional(reader, node, "max_percent"), NULL, 0, 100, 100);
}
