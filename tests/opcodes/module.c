// Wraps the Probes in kernels: each gets the sources that it names loaded, and its results stored.
#include "opcodes/opcodes.h"

static const char KERNEL_HEAD[] =
    "(.param .u64 inputs, .param .u64 outputs)\n{\n"
    ".shared .align 16 .b8 cells[4112];\n"
    ".local .align 16 .b8 own[16];\n"
    ".reg .pred %ap, %bp, %cp, %fp, %dp, %ep, %tp;\n"
    ".reg .b16 %a16, %b16, %c16, %f16, %d16, %e16, %t16;\n"
    ".reg .b32 %a32, %b32, %c32, %f32, %d32, %e32, %t32, %turns<2>;\n"
    ".reg .b64 %a64, %b64, %c64, %f64, %d64, %e64, %t64, %in, %out, %input, %constant;\n"
    ".reg .b64 %global, %shared, %local, %common, %to_shared, %to_local;\n"
    "mov.u32 %a32,%tid.x; mov.u32 %b32,%ctaid.x; mov.u32 %c32,%ntid.x;\n"
    "mad.lo.u32 %t32,%b32,%c32,%a32;\n"
    "ld.param.u64 %in,[inputs]; mad.wide.u32 %in,%t32,8,%in;\n"
    "ld.param.u64 %out,[outputs]; mad.wide.u32 %out,%t32,16,%out;\n"
    "mov.u64 %common,cells; mad.wide.u32 %shared,%a32,16,%common; add.u64 %shared,%shared,16;\n"
    "mov.u64 %local,own; cvta.local.u64 %to_local,%local; cvta.shared.u64 %to_shared,%shared;\n"
    "and.b32 %a32,%a32,3; mov.u64 %constant,table; mad.wide.u32 %constant,%a32,8,%constant;\n";

static const char *const SUFFIXES[] = {"p", "16", "32", "64"};

static bool mentions(const Probe *probe, char letter, const char *suffix)
{
    g_autofree char *name = g_strdup_printf("%%%c%s", letter, suffix);
    return strstr(probe->code, name) != NULL;
}

static size_t input_offset(const Probe *probe, int source)
{
    return ((size_t)probe->kinds[source] * SOURCES + source) * THREADS * sizeof(uint64_t);
}

// The loads are volatile so that ptxas does not keep every input in a register for the next Probe.
static void load_sources(GString *ptx, const Probe *probe)
{
    for (int source = 0; source < SOURCES; source++) {
        char letter = "abcf"[source];
        size_t offset = input_offset(probe, source);
        for (int i = 1; i < 4; i++)
            if (mentions(probe, letter, SUFFIXES[i]))
                g_string_append_printf(ptx, "ld.volatile.global.b%s %%%c%s,[%%in+%zu];\n",
                                       SUFFIXES[i], letter, SUFFIXES[i], offset);
        if (mentions(probe, letter, "p"))
            g_string_append_printf(ptx,
                                   "ld.volatile.global.b32 %%t32,[%%in+%zu]; and.b32 %%t32,%%t32,1;"
                                   "setp.ne.b32 %%%cp,%%t32,0;\n",
                                   offset, letter);
    }
    if (strstr(probe->code, "%input"))
        g_string_append_printf(ptx, "add.u64 %%input,%%in,%zu;\n", input_offset(probe, 0));
}

// Leaves a result in the 64-bit register of its letter.
static void widen_result(GString *ptx, const Probe *probe, char letter)
{
    if (mentions(probe, letter, "64"))
        return;
    if (mentions(probe, letter, "p"))
        g_string_append_printf(ptx, "selp.b64 %%%c64,1,0,%%%cp;\n", letter, letter);
    else if (mentions(probe, letter, "16"))
        g_string_append_printf(ptx, "cvt.u64.u16 %%%c64,%%%c16;\n", letter, letter);
    else if (mentions(probe, letter, "32"))
        g_string_append_printf(ptx, "cvt.u64.u32 %%%c64,%%%c32;\n", letter, letter);
    else
        g_string_append_printf(ptx, "mov.b64 %%%c64,0;\n", letter);
}

static void write_probe(GString *ptx, const Probe *probe, unsigned slot)
{
    g_string_append_printf(ptx, "\nadd.u64 %%global,%%out,%zu;\n", slot * sizeof(Output));
    load_sources(ptx, probe);
    if (!probe->opcode) // a guard may keep it from writing its results
        g_string_append(ptx, "mov.b32 %d32,0; mov.b64 %d64,0; mov.pred %ep,0;\n");
    g_string_append_printf(ptx, "%s\n", probe->code);
    widen_result(ptx, probe, 'd');
    widen_result(ptx, probe, 'e');
    g_string_append(ptx, "st.global.v2.b64 [%global],{%d64,%e64};\n");
}

char *probes_module(const GPtrArray *probes)
{
    GString *ptx = g_string_new(".version 8.2\n.target sm_90\n.address_size 64\n"
                                ".const .align 8 .u64 table[4] = {0x8081828384858687, 0x7f,"
                                " 0xffffffff7fff8000, 0x0123456789abcdef};\n");
    for (unsigned i = 0; i < probes->len; i++) {
        if (i % PROBES_A_KERNEL == 0)
            g_string_append_printf(ptx, "\n.visible .entry k%u%s", i / PROBES_A_KERNEL,
                                   KERNEL_HEAD);
        write_probe(ptx, probes->pdata[i], i % PROBES_A_KERNEL);
        if ((i + 1) % PROBES_A_KERNEL == 0 || i + 1 == probes->len)
            g_string_append(ptx, "ret;\n}\n");
    }
    return g_string_free(ptx, FALSE);
}
