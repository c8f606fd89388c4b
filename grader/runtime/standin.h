// The stand-in for the CUDA runtime, which is linked with a student's program. It holds nothing
// that a grade depends on: it only forwards calls to the judge's server (see device/wire.h).
//
// Every stream's work runs in the order of the calls. On the CPU device each call is finished when
// it returns. In a timed run, calls are queued until one needs an answer.
#pragma once

#include <cuda_runtime_api.h>
#include <stddef.h>
#include <string.h>

#include "device/wire.h"

// The body of a function of the API: does `work` under the runtime's lock, and makes its failure
// the thread's last error. After a kernel's fault, CALL gives that instead, and QUERY still works.
#define CALL(work)                                                                                 \
    (standin_enter(__builtin_return_address(0)), standin_leave(standin_fault() ?: (work)))
#define QUERY(work) (standin_enter(__builtin_return_address(0)), standin_leave(work))

#define UNUSED __attribute__((unused))
#define COUNT(array) (sizeof(array) / sizeof *(array))

// Gives a value through a pointer that the caller passed.
#define GIVE(place, value) ((place) ? (*(place) = (value), cudaSuccess) : cudaErrorInvalidValue)

// errors.c

void standin_enter(const void *return_address);
cudaError_t standin_leave(cudaError_t status);

// Gives the fault that a kernel has had, if any, and flushes what the kernel printed.
cudaError_t standin_fault(void);

// Keeps `status` for the next call to report if it is a kernel's fault, and otherwise gives it.
cudaError_t standin_defer(cudaError_t status);

// Where the present call was made, packed as WireCall.caller is.
uint64_t standin_caller(void);
void standin_set_caller(uint64_t packed);

// channel.c

bool standin_timed(void);

// Makes a call and waits. The answer's payload stays at standin_data() until the next call.
cudaError_t standin_ask(WireCall call, const void *payload, WireAnswer *answer);
const void *standin_data(void);

// Makes a call that needs no answer. A timed run queues it, and reports its failure later.
cudaError_t standin_send(WireCall call, const void *payload);

// The memory file that came with the last answer, or -1.
int standin_take_file(void);

// Waits for all work, and then prints what kernels have printed.
cudaError_t standin_wait(void);

// The same where the program could tell the difference. Otherwise the wait is only queued.
cudaError_t standin_synchronize(void);

void standin_flush_output(void);

// Reports a finding at the present call, and gives `status`.
cudaError_t standin_note(cudaError_t status, WireNote note, const char *fix, const char *format,
                         ...) __attribute__((format(printf, 4, 5)));

// Makes room for one more element. The program ends if there is none.
void *standin_grow(void *array, size_t count, size_t element_bytes);

// stack.c

// The return addresses that lie in the executable, from `innermost` outward, or all if it is NULL.
void standin_trace(const void *innermost, uint64_t *frames, int count);

// Ends the program, naming what we lack. The linker's stubs call it too.
_Noreturn void standin_refuse(const char *what);

// memory.c

extern size_t standin_share_count; // of live pinned and managed allocations

// mirrors.c

// Host memory that kernels use through a copy on the device, which is brought up to date around
// each launch: a __managed__ variable, or a registered range.
typedef struct {
    char *host;
    uint64_t device; // 0 until a kernel needs it
    size_t bytes;
    bool managed;
} Mirror;

// The mirror that holds this address on either side, or NULL.
Mirror *standin_mirror_at(const void *pointer);

// Gives a managed variable its place on the host.
cudaError_t standin_mirror_variable(uint64_t address, size_t bytes);

// Turns a registered range's address into the device's, and leaves any other word alone.
cudaError_t standin_mirror_translate(uint64_t *word);

cudaError_t standin_mirrors_to_device(void);
cudaError_t standin_mirrors_to_host(void);
void standin_mirrors_reset(void);

// copy.c

typedef enum { ON_HOST, ON_DEVICE, ON_BOTH, ON_MIRROR } Place;

Place standin_place_of(const void *pointer);
cudaError_t standin_write(uint64_t to, const void *from, size_t bytes);
cudaError_t standin_read(void *to, uint64_t from, size_t bytes);

// cudaMemcpy, or with `wait` false cudaMemcpyAsync.
cudaError_t standin_copy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                         bool wait);

// modules.c

typedef struct {
    const void *host; // the function or variable that stands for it in host code
    const char *name;
    uint32_t image;
    WireKernel *kernel;      // once asked for
    uint64_t address, bytes; // of a variable, once asked for
    void **managed;          // where host code looks for a managed variable's address
} Symbol;

cudaError_t standin_kernel(const void *function, Symbol **found);
bool standin_is_variable(const void *host);

// streams.c

cudaError_t standin_check_stream(cudaStream_t stream);

// properties.c

const WireDevice *standin_device(void);
