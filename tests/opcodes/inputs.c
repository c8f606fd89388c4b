// The values that the kernels work on.
#include <math.h>

#include "opcodes/opcodes.h"

const Kind KINDS[KIND_COUNT] = {
    {"", 16, 1, NULL},
    {"", 32, 1, NULL},
    {"", 64, 1, NULL},
    {"f16", 16, 1, &FORMAT_F16},
    {"bf16", 16, 1, &FORMAT_BF16},
    {"f32", 32, 1, &FORMAT_F32},
    {"tf32", 32, 1, &FORMAT_F32},
    {"f64", 64, 1, &FORMAT_F64},
    {"f16x2", 16, 2, &FORMAT_F16},
    {"bf16x2", 16, 2, &FORMAT_BF16},
    {"e4m3x2", 8, 2, &FORMAT_E4M3},
    {"e5m2x2", 8, 2, &FORMAT_E5M2},
};

enum { EDGES = 20 };

static uint64_t random_bits(GRand *random)
{
    uint64_t high = g_rand_int(random);
    return high << 32 | g_rand_int(random);
}

static uint64_t integer_edge(int bits, int which)
{
    uint64_t top = UINT64_C(1) << (bits - 1);
    const uint64_t edges[EDGES] = {0,  1,  2,  7,   15,  16,  31,      32,      33,      63,
                                   64, -1, -2, 255, 256, top, top - 1, top + 1, top / 2, 0x800000};
    return edges[which];
}

static uint64_t random_integer(GRand *random, int bits)
{
    static const uint8_t bytes[] = {0, 0, 1, 0x7f, 0x80, 0xfe, 0xff, 0xff};
    uint64_t value = random_bits(random), mixed = 0;
    int distance = g_rand_int_range(random, 0, bits);
    switch (g_rand_int_range(random, 0, 8)) {
    case 0:
    case 1:
        return value % 36;
    case 2:
        return integer_edge(bits, (int)(value % EDGES));
    case 3: // a tie, or nearly one, for a conversion to floating point
        return ((value >> 56 | 0x100) << distance) + ((UINT64_C(1) << distance) >> value % 48) / 2;
    case 4:
        return (uint64_t)((int64_t)value >> (64 - bits + distance));
    case 5:
        for (int i = 0; i < 8; i++)
            mixed = mixed << 8 | bytes[value >> 3 * i & 7];
        return mixed;
    default:
        return value;
    }
}

static uint64_t float_edge(const FloatFormat *format, int which)
{
    uint64_t sign = float_sign(format), normal = UINT64_C(1) << format->fraction_bits;
    uint64_t one = float_narrow(format, 1, ROUND_NEAREST), most = format->largest;
    const uint64_t edges[EDGES] = {0,
                                   sign,
                                   1,
                                   sign | 1,
                                   normal - 1,
                                   normal,
                                   sign | normal,
                                   normal + 1,
                                   one,
                                   sign | one,
                                   one - 1,
                                   one + 1,
                                   one - normal,
                                   one + normal * 3 / 2,
                                   most,
                                   sign | most,
                                   most + 1,
                                   sign | (most + 1),
                                   format->nan,
                                   sign | (sign - 2)};
    return edges[which];
}

static uint64_t random_float(GRand *random, const FloatFormat *format)
{
    // Where a conversion to a narrower type changes its behaviour.
    static const double limits[] = {
        0.5,      1.5,     2.5,     127.5,          128.5,          255.5,   448,
        464,      32767.5, 57344,   61440,          65504,          65520,   65535.5,
        0x1p31,   0x1p32,  0x1p63,  0x1p64,         0x1p-14,        0x1p-25, 0x1p-126,
        0x1p-150, 0x1p126, 0x1p127, 0x1.ffffffp127, 0x1.ffffffp-127};
    uint64_t bits = random_bits(random), sign = bits & float_sign(format);
    double fraction = g_rand_double_range(random, 1, 2);
    int exponent = g_rand_int_range(random, -6, 9), digits = g_rand_int_range(random, 1, 26);
    switch (g_rand_int_range(random, 0, 8)) {
    case 0:
        return float_edge(format, (int)(bits % EDGES));
    case 1:
        return bits;
    case 2:
        return sign | (float_narrow(format, limits[bits % G_N_ELEMENTS(limits)], ROUND_ZERO) +
                       digits % 3 - 1);
    case 3: // subnormal, or little more
        return sign | (bits & ((UINT64_C(4) << format->fraction_bits) - 1));
    case 4: // few digits, which makes ties
        fraction = ldexp(floor(ldexp(fraction, digits)), -digits);
        return sign | float_narrow(format, ldexp(fraction, exponent), ROUND_ZERO);
    case 5:
        return sign | float_narrow(format, ldexp(fraction, 8 * exponent + digits), ROUND_ZERO);
    default:
        return sign | float_narrow(format, ldexp(fraction, exponent), ROUND_ZERO);
    }
}

static uint64_t input_value(GRand *random, const Kind *kind, int source, int thread)
{
    uint64_t value = 0;
    for (int i = 0; i < kind->count; i++) {
        int edge = (source == 0 ? thread + 7 * i : thread / EDGES + 3 * i) % EDGES;
        uint64_t part;
        if (source < 2 && thread < EDGES * EDGES)
            part = kind->format ? float_edge(kind->format, edge) : integer_edge(kind->bits, edge);
        else
            part = kind->format ? random_float(random, kind->format)
                                : random_integer(random, kind->bits);
        value |= (part & UINT64_MAX >> (64 - kind->bits)) << kind->bits * i;
    }
    return value;
}

Inputs *inputs_new(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    Inputs *inputs = g_new(Inputs, 1);
    for (int kind = 0; kind < KIND_COUNT; kind++)
        for (int source = 0; source < SOURCES; source++)
            for (int thread = 0; thread < THREADS; thread++)
                inputs->values[kind][source][thread] =
                    input_value(random, &KINDS[kind], source, thread);
    return inputs;
}
