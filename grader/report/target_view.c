#include "report/target_view.h"

const json_t *target_figure(const json_t *target)
{
    const json_t *value = json_object_get(target, "value"),
                 *graded = json_object_get(target, "graded");
    return !graded || (json_is_null(value) && json_number_value(graded) == 100) ? value : graded;
}

char *targets_sizes(const json_t *result)
{
    const char *small = member_text(json_object_get(result, "efficiency_case"), "label");
    const char *timed = NULL;
    bool both = false, scaled = false;
    size_t i;
    const json_t *target;
    json_array_foreach (json_object_get(result, "targets"), i, target) {
        const char *label = member_text(target, "case"), *metric = member_text(target, "metric");
        bool is_small = !*label || strcmp(label, small) == 0;
        timed = is_small ? timed : label;
        both |= is_small;
        scaled |= !is_small && !g_str_has_suffix(metric, "efficiency") &&
                  !json_object_get(target, "keeps");
    }
    return !timed   ? g_strdup_printf("at %s", small)
           : both   ? g_strdup_printf("at %s and at %s", small, timed)
           : scaled ? g_strdup_printf("at %s, with counts scaled to %s", timed, small)
                    : g_strdup_printf("at %s", timed);
}

// A stored result may have been scored from its plain metrics, and then no finding names a target.
static const json_t *costliest_access(const json_t *result, const json_t *target)
{
    const char *metric = member_text(target, "metric");
    const char *space = g_str_has_prefix(metric, "bank_") ? "shared" : metric;
    bool one_way = strstr(metric, "_load_") || strstr(metric, "_store_");
    size_t i;
    const json_t *finding;
    json_array_foreach (json_object_get(result, "findings"), i, finding) {
        const json_t *access = json_object_get(finding, "access");
        if (access && g_str_has_prefix(space, member_text(access, "space")) &&
            (!one_way || strstr(metric, member_text(access, "kind"))))
            return finding;
    }
    return NULL;
}

const json_t *target_finding(const json_t *result, const json_t *target)
{
    size_t i, j;
    const json_t *finding, *metric;
    json_array_foreach (json_object_get(result, "findings"), i, finding)
        json_array_foreach (json_object_get(finding, "targets"), j, metric)
            if (json_equal(metric, json_object_get(target, "metric")))
                return finding;
    return json_object_get(result, "work") ? NULL : costliest_access(result, target);
}
