// Random programs: exact instructions that feed each other, with immediates, guards, branches that
// split a warp, and loops whose lanes leave at different times. Every result is mixed into %d64.
#include <inttypes.h>

#include "opcodes/opcodes.h"

enum { STATEMENTS = 6, MAX_DEPTH = 2 };

typedef struct {
    GRand *random;
    GPtrArray
        *families; // the forms of each line of forms.txt, so that no long line crowds out others
    GString *code;
    int labels;
} Writer;

static int below(Writer *writer, unsigned bound)
{
    return g_rand_int_range(writer->random, 0, (int)bound);
}

static char any_register(Writer *writer)
{
    return "abcf"[below(writer, SOURCES)];
}

static const Probe *any_form(Writer *writer)
{
    const GPtrArray *family = writer->families->pdata[below(writer, writer->families->len)];
    return family->pdata[below(writer, family->len)];
}

static void write_source(Writer *writer, const Probe *form, int index)
{
    AluType type = form->op.sources[index];
    const char *operand = form->operands[index + 1];
    bool takes_immediate = index == 1 && type.bits >= 32 && form->opcode[0] != 'v' &&
                           !strstr(form->opcode, "x2") && !strstr(form->opcode, "cvt");
    if (g_ascii_isdigit(*operand)) {
        g_string_append_printf(writer->code, ",%s", operand);
    } else if (!takes_immediate || below(writer, 3)) {
        g_string_append_printf(writer->code, ",%s%%%c%s", *operand == '!' ? "!" : "",
                               any_register(writer), register_suffix(type));
    } else if (!type.floating) {
        g_string_append_printf(writer->code, ",%d", 1 + below(writer, 30));
    } else {
        double value = g_rand_double_range(writer->random, -4, 4);
        if (type.bits == 32)
            g_string_append_printf(writer->code, ",0f%08" PRIX32, float_bits((float)value));
        else
            g_string_append_printf(writer->code, ",0d%016" PRIX64, double_bits(value));
    }
}

// A NaN's payload is the machine's own business, so it is replaced before it can spread.
static void replace_nan(Writer *writer, const Kind *kind, char letter)
{
    int bits = kind->bits;
    g_string_append_printf(writer->code,
                           "and.b%d %%t%d,%%%c%d,%#" PRIx64 "; setp.gt.u%d %%tp,%%t%d,%#" PRIx64
                           "; @%%tp mov.b%d %%%c%d,-1;",
                           bits, bits, letter, bits, float_sign(kind->format) - 1, bits, bits,
                           kind->format->largest + 1, bits, letter, bits);
}

// CUDA 13.0's ptxas ignores the guard of a testp, and of the last step of a set that gives a float.
static bool keeps_guard(const Probe *form)
{
    bool gives_float = form->op.results[0].floating || strstr(form->opcode, "x2");
    return !g_str_has_prefix(form->opcode, "testp.") &&
           !(g_str_has_prefix(form->opcode, "set.") && gives_float);
}

static void write_instruction(Writer *writer)
{
    const Probe *form = any_form(writer);
    const char *suffix = register_suffix(form->op.results[0]);
    char letter = any_register(writer);
    if (below(writer, 5) == 0) {
        const char *negation = below(writer, 2) ? "!" : "";
        char guard = any_register(writer);
        if (keeps_guard(form))
            g_string_append_printf(writer->code, "@%s%%%cp ", negation, guard);
    }
    g_string_append_printf(writer->code, "%s %%%c%s%s", form->opcode, letter, suffix,
                           form->op.result_count == 2 ? "|%ep" : "");
    for (int i = 0; i < form->op.source_count; i++)
        write_source(writer, form, i);
    g_string_append(writer->code, ";\n");
    if (form->result->format)
        replace_nan(writer, form->result, letter);
    if (*suffix == 'p')
        g_string_append_printf(writer->code, "selp.b64 %%t64,1,2,%%%cp;", letter);
    else
        g_string_append_printf(writer->code, "cvt.u64.u%s %%t64,%%%c%s;", suffix, letter, suffix);
    g_string_append(writer->code, "mad.lo.u64 %d64,%d64,0x100000001b3,%t64;\n");
}

static void write_statements(Writer *writer, int count, int depth)
{
    for (int i = 0; i < count; i++) {
        int choice = depth < MAX_DEPTH ? below(writer, 8) : 7, label = writer->labels++;
        if (choice == 0) {
            g_string_append_printf(writer->code, "@%%%cp bra else%d;\n", any_register(writer),
                                   label);
            write_statements(writer, 2, depth + 1);
            g_string_append_printf(writer->code, "bra end%d;\nelse%d:\n", label, label);
            write_statements(writer, 1, depth + 1);
            g_string_append_printf(writer->code, "end%d:\n", label);
        } else if (choice == 1) {
            g_string_append_printf(writer->code, "and.b32 %%turns%d,%%%c32,3;\nagain%d:\n", depth,
                                   any_register(writer), label);
            write_statements(writer, 2, depth + 1);
            g_string_append_printf(writer->code,
                                   "sub.s32 %%turns%d,%%turns%d,1; setp.ge.s32 %%tp,%%turns%d,0;"
                                   "@%%tp bra again%d;\n",
                                   depth, depth, depth, label);
        } else {
            write_instruction(writer);
        }
    }
}

static GPtrArray *families_of(const GPtrArray *probes)
{
    GPtrArray *families = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    int line = 0;
    for (unsigned i = 0; i < probes->len; i++) {
        Probe *form = probes->pdata[i];
        if (form->solitary || form->result->count == 2)
            continue;
        if (form->line != line)
            g_ptr_array_add(families, g_ptr_array_new());
        line = form->line;
        g_ptr_array_add(families->pdata[families->len - 1], form);
    }
    return families;
}

void probes_add_programs(GPtrArray *probes)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autoptr(GPtrArray) families = families_of(probes);
    Writer writer = {random, families, NULL, 0};
    for (int i = 0; i < RANDOM_PROGRAMS; i++) {
        Probe *probe = g_new0(Probe, 1);
        probe->name = g_strdup_printf("program %d", i);
        probe->result = &KINDS[KIND_64];
        for (int source = 0; source < SOURCES; source++)
            probe->kinds[source] = below(&writer, 2) ? KIND_64 : below(&writer, KIND_COUNT);
        writer.code = g_string_new(NULL);
        write_statements(&writer, STATEMENTS, 0);
        probe->code = g_string_free(writer.code, FALSE);
        g_ptr_array_add(probes, probe);
    }
}
