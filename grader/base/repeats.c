#include "base/repeats.h"

static bool says_the_same(const json_t *a, const json_t *b)
{
    static const char *const KEYS[] = {"severity", "file", "line", "message", "related"};
    bool same = json_object_get(a, "message") != NULL;
    for (size_t i = 0; same && i < G_N_ELEMENTS(KEYS); i++) {
        const json_t *x = json_object_get(a, KEYS[i]), *y = json_object_get(b, KEYS[i]);
        same = x == y || json_equal(x, y);
    }
    return same;
}

bool findings_hold(const json_t *findings, size_t count, const json_t *finding)
{
    for (size_t i = 0; i < count; i++)
        if (says_the_same(finding, json_array_get(findings, i)))
            return true;
    return false;
}
