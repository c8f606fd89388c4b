// The benchmark loop and its report. It makes no CUDA call: wg_bench_gpu.c has those.
#include "wg_bench.h"

#include <math.h>

#include "wg_timer.h"

enum { SAMPLES_TO_SETTLE = 15, SAMPLES_AT_LEAST = 3 };

// An idle processor runs at a lower clock, and needs some milliseconds of work to leave it.
static const double WARM_UP_MICROSECONDS = 20e3;

static double measure_afresh(double (*measure)(void *), void *context, WgBenchOptions options)
{
    if (options.reset)
        options.reset(options.reset_context);
    return measure(context);
}

static bool repeat(WgBench *bench, double (*measure)(void *), void *context, WgBenchOptions options)
{
    double noise = options.noise > 0 ? options.noise : 0.005;
    double limit = (options.seconds > 0 ? options.seconds : 1) * 1e6;
    for (double start = wg_now(); wg_now() - start < fmin(WARM_UP_MICROSECONDS, limit / 10);)
        if (isnan(measure_afresh(measure, context, options)))
            return false;

    double start = wg_now();
    for (size_t count = 1; count <= WG_MAX_SAMPLES; count++) {
        bench->samples[count - 1] = measure_afresh(measure, context, options);
        if (isnan(bench->samples[count - 1]))
            return false;
        bench->steady = wg_summarize(bench->samples, count);
        bench->settled = count >= SAMPLES_TO_SETTLE && wg_uncertainty(&bench->steady) <= noise;
        if (bench->settled || (count >= SAMPLES_AT_LEAST && wg_now() - start > limit))
            break;
    }
    return true;
}

WgBench wg_bench_with(const char *name, double (*measure)(void *context), void *context,
                      WgBenchOptions options)
{
    WgBench bench = {.name = name, .simulated = wg_setting() != WG_ON_CUDA};
    wg_range_begin(name);
    bench.first = measure_afresh(measure, context, options);
    if (isnan(bench.first) || (!bench.simulated && !repeat(&bench, measure, context, options))) {
        bench.error = "the work failed";
    } else if (bench.simulated) { // repeats would change what the grader counts
        bench.samples[0] = bench.first;
        bench.steady = wg_summarize(bench.samples, 1);
    } else if (bench.steady.median > 0) {
        bench.gigabytes_per_second = options.bytes / bench.steady.median / 1e3;
    }
    wg_range_end();
    return bench;
}

typedef struct {
    WgWork *work;
    void *context;
} HostWork;

static double measure_on_host(void *context)
{
    const HostWork *host = context;
    double start = wg_now();
    host->work(host->context);
    return wg_now() - start;
}

WgBench wg_bench_host(const char *name, WgWork *work, void *context, WgBenchOptions options)
{
    return wg_bench_with(name, measure_on_host, &(HostWork){work, context}, options);
}

void wg_print(FILE *out, const WgBench *bench)
{
    const WgSummary *steady = &bench->steady;
    if (bench->error) {
        fprintf(out, "%s: not measured: %s\n", bench->name, bench->error);
        return;
    }
    if (bench->simulated) {
        fprintf(out, "%s: ran once under warpgrade, in %.1f us, which is no GPU's time\n",
                bench->name, bench->first);
        return;
    }
    fprintf(out, "%s: %.1f us (95%% interval %.1f to %.1f)", bench->name, steady->median,
            steady->low, steady->high);
    if (bench->gigabytes_per_second > 0)
        fprintf(out, ", %.1f GB/s", bench->gigabytes_per_second);
    fprintf(out, "\n  %zu repeats: minimum %.1f, mean %.1f, spread %.2f%%; first call %.1f\n",
            steady->count, steady->min, steady->mean, 100 * steady->spread, bench->first);
    if (steady->outliers)
        fprintf(out, "  outliers: %zu; the longest repeat took %.1f us\n", steady->outliers,
                steady->max);
    if (!bench->settled)
        fprintf(out, "  stopped before the noise target, with the median known to +/- %.1f%%\n",
                100 * wg_uncertainty(steady));
    if (bench->disturbance[0])
        fprintf(out, "  DISTURBED: %s\n", bench->disturbance);
}
