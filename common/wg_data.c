#include "wg_data.h"

#include <math.h>
#include <string.h>

size_t wg_type_size(WgType type)
{
    return type == WG_UINT8 ? 1 : type == WG_INT64 || type == WG_DOUBLE ? 8 : 4;
}

uint64_t wg_random(uint64_t seed, uint64_t index)
{
    uint64_t z = seed + (index + 1) * 0x9e3779b97f4a7c15u;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9u;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebu;
    return z ^ (z >> 31);
}

static void store(void *values, WgType type, size_t index, double value)
{
    switch (type) {
    case WG_UINT8:
        ((uint8_t *)values)[index] = (uint8_t)value;
        break;
    case WG_INT:
        ((int32_t *)values)[index] = (int32_t)value;
        break;
    case WG_UNSIGNED:
        ((uint32_t *)values)[index] = (uint32_t)value;
        break;
    case WG_INT64:
        ((int64_t *)values)[index] = (int64_t)value;
        break;
    case WG_FLOAT:
        ((float *)values)[index] = (float)value;
        break;
    case WG_DOUBLE:
        ((double *)values)[index] = value;
        break;
    }
}

double wg_value(const void *values, WgType type, size_t index)
{
    switch (type) {
    case WG_UINT8:
        return ((const uint8_t *)values)[index];
    case WG_INT:
        return ((const int32_t *)values)[index];
    case WG_UNSIGNED:
        return ((const uint32_t *)values)[index];
    case WG_INT64:
        return (double)((const int64_t *)values)[index];
    case WG_FLOAT:
        return ((const float *)values)[index];
    default:
        return ((const double *)values)[index];
    }
}

static bool is_floating(WgType type)
{
    return type == WG_FLOAT || type == WG_DOUBLE;
}

void wg_fill(void *values, WgType type, size_t count, double min, double max, uint64_t seed)
{
    for (size_t i = 0; i < count; i++) {
        double share = (double)(wg_random(seed, i) >> 11) * 0x1p-53;
        store(values, type, i,
              is_floating(type) ? min + share * (max - min)
                                : min + (double)(uint64_t)(share * (max - min + 1)));
    }
    // Constant input hides wrong indexing, and a short array of few values often is constant.
    size_t size = wg_type_size(type);
    if (count > 1 && memcmp(values, (char *)values + size, (count - 1) * size) == 0)
        store(values, type, count - 1, wg_value(values, type, 0) == max ? min : max);
}

void wg_poison(void *values, WgType type, size_t count, uint64_t seed)
{
    size_t bytes = count * wg_type_size(type);
    if (is_floating(type)) {
        // NaN at both widths, and one that neither arithmetic nor a memset makes.
        for (size_t at = 0; at < bytes / 4; at++)
            memcpy((char *)values + 4 * at, &(uint32_t){0xfffbadbau}, 4);
        return;
    }
    for (size_t at = 0; at < bytes; at += 8) {
        uint64_t bits = wg_random(seed, at);
        memcpy((char *)values + at, &bits, bytes - at < 8 ? bytes - at : 8);
    }
}

bool wg_matches(const void *got, const void *want, WgType type, size_t index, WgTolerance tolerance)
{
    double a = wg_value(got, type, index), b = wg_value(want, type, index), distance = fabs(a - b);
    if (type == WG_INT64) { // a double cannot tell large neighbours apart
        int64_t x = ((const int64_t *)got)[index], y = ((const int64_t *)want)[index];
        distance = (double)(x > y ? (uint64_t)x - (uint64_t)y : (uint64_t)y - (uint64_t)x);
    }
    if (isinf(b))
        return a == b;
    return distance <= tolerance.absolute + tolerance.relative * fabs(b); // false for NaN
}

size_t wg_compare(const void *got, const void *want, WgType type, size_t count,
                  WgTolerance tolerance, size_t *first)
{
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        if (!wg_matches(got, want, type, i, tolerance) && wrong++ == 0 && first)
            *first = i;
    return wrong;
}
