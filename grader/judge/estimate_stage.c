#include "judge/estimate_stage.h"

#include "estimate/device.h"

// Inputs never depend on the run's seed, so that a file has one estimate.
enum { SEED = 1, PATTERN_BYTES = 1 << 20, PREPARED_BYTES = 16 << 20, MAX_DIVISOR = 1 << 20 };

// The program's processor time has its own limit. This one must outlast us on a loaded machine.
enum { PATIENCE_SECONDS = 60 };

static bool is_filled(const Argument *argument)
{
    return argument->role == ROLE_INPUT || argument->role == ROLE_INOUT;
}

static uint64_t bytes_of(const Assignment *assignment, const Case *of)
{
    uint64_t bytes = 0;
    for (int i = 0; i < assignment->argument_count; i++)
        bytes += of->bindings[i].bytes;
    return bytes;
}

static void fill_uniformly(Device *device, const Assignment *assignment, const Case *of,
                           const uint64_t *words)
{
    for (int i = 0; i < assignment->argument_count; i++) {
        const Binding *binding = &of->bindings[i];
        WgType type = assignment->arguments[i].type;
        size_t bytes = MIN(binding->bytes, PATTERN_BYTES);
        if (!is_filled(&assignment->arguments[i]) || bytes == 0)
            continue;
        void *values = g_malloc(bytes);
        wg_fill(values, type, bytes / wg_type_size(type), binding->min, binding->max,
                wg_random(SEED, i));
        estimating_device_repeat(device, words[i], g_bytes_new_take(values, bytes), VALUES_TRUE);
    }
}

// prepare.c would take too long at full size, so it makes a smaller case, which is repeated.
static bool fill_prepared(Device *device, const Assignment *assignment, const Case *of,
                          const Oracle *oracle, const uint64_t *words)
{
    const Case *small = of;
    uint64_t most = bytes_of(assignment, of) > PREPARED_BYTES ? 2 * PATTERN_BYTES : PREPARED_BYTES;
    for (int divisor = 2; small && bytes_of(assignment, small) > most; divisor *= 2)
        small = divisor < MAX_DIVISOR ? course_shrink(assignment, of, divisor) : NULL;
    if (!small)
        return false;
    g_autoptr(Workload) workload = workload_new(assignment, small, oracle);
    workload_fill(workload, SEED);
    for (int i = 0; i < assignment->argument_count; i++) {
        size_t bytes = small->bindings[i].bytes;
        if (!is_filled(&assignment->arguments[i]) || bytes == 0)
            continue;
        if (small == of)
            estimating_device_fill(device, words[i], workload->before[i]);
        else
            estimating_device_repeat(device, words[i],
                                     g_bytes_new_take(g_steal_pointer(&workload->before[i]), bytes),
                                     VALUES_REPEATED);
    }
    return true;
}

static bool set_up(Device *device, const Assignment *assignment, const Case *of,
                   const Program *program, uint64_t *words)
{
    for (int i = 0; i < program->image_count; i++)
        if (device->ops->load(device, &program->images[i]) != 0)
            return false;
    for (int i = 0; i < assignment->argument_count; i++) {
        if (assignment->arguments[i].role == ROLE_SCALAR)
            words[i] = scalar_word(assignment->arguments[i].type, of->bindings[i].value);
        else if (device->ops->allocate(device, of->bindings[i].bytes, &words[i]) != 0)
            return false;
    }
    return true;
}

static json_t *call(Device *device, Server *server, const Assignment *assignment, const Case *of,
                    const uint64_t *words)
{
    Served served = server_call(server, words, assignment->argument_count);
    if (served == SERVED_RETURN && estimating_device_misled(device)) {
        estimating_device_doubt(device);
        served = server_call(server, words, assignment->argument_count);
    }
    json_t *report = estimating_device_report(device, served == SERVED_RETURN),
           *used = json_array();
    for (int i = 0; i < assignment->argument_count; i++) {
        double bytes = (double)of->bindings[i].bytes;
        double share = bytes > 0 ? estimating_device_used_bytes(device, words[i]) / bytes : 0;
        json_array_append_new(used, json_real(MIN(share, 1)));
    }
    json_object_update_new(report,
                           json_pack("{so sb sb}", "used", used, "idle", served != SERVED_RETURN,
                                     "retry", served == SERVED_IDLE));
    return report;
}

json_t *estimate_case(const GpuProfile *gpu, const Assignment *assignment, const Case *of,
                      const Oracle *oracle, const Program *program, int socket, GError **error)
{
    Device *device =
        estimating_device_new(gpu, bytes_of(assignment, of) + assignment->limits.device_bytes);
    Server *server = server_new(device, socket, &(ServerOptions){.idle_seconds = PATIENCE_SECONDS});
    uint64_t words[MAX_ARGUMENTS] = {0};
    json_t *report = NULL;
    if (!set_up(device, assignment, of, program, words)) {
        fail_fault(error, "this machine has no room for the arrays");
    } else if (oracle_prepares(oracle) && !fill_prepared(device, assignment, of, oracle, words)) {
        report = json_pack("{ss}", "reason", "prepare.c cannot make a smaller input to repeat");
    } else {
        if (!oracle_prepares(oracle))
            fill_uniformly(device, assignment, of, words);
        report = call(device, server, assignment, of, words);
    }
    server_free(server);
    device->ops->destroy(device);
    return report;
}

json_t *estimate_stage(Stage *stage, GError **error)
{
    GpuProfile gpu;
    if (!profile_from_json(json_object_get(stage->job, "gpu"), &gpu, error))
        return NULL;
    const Case *of = &stage->assignment->speed_cases[(int)member_number(stage->job, "case")];
    return estimate_case(&gpu, stage->assignment, of, stage->oracle, stage->programs[0],
                         stage->sockets[0], error);
}
