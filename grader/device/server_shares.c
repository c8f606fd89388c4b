// Pinned and managed memory: a memory file that the program and the device both see.
//
// A kernel could carry the inputs to host code through it. So while a program is graded on the CPU
// device, kernels work on a copy, and whatever a launch changed there is counted as it is handed
// on.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "device/server_internal.h"

enum {
    MAX_SHARES = 16384,   // each is a mapping, of which Linux gives a process 65,530
    GAP_BYTES = 1 << 20,  // after each, so that an overrun faults
    COMPARED_BYTES = 8,   // as one: the upper bytes of small numbers never change
    SKIPPED_BYTES = 1024, // at once, where nothing changed
};

#define MAX_TIMED_SHARED_BYTES (4ULL << 30) // these pages are pinned for real

// The seals stop the program from shrinking the file under our mapping.
void *shared_pages_new(uint64_t bytes, int *file)
{
    *file = memfd_create("warpgrade", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*file < 0)
        return NULL;
    void *pages = MAP_FAILED;
    if (ftruncate(*file, (off_t)bytes) == 0 &&
        fcntl(*file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);
    if (pages != MAP_FAILED)
        return pages;
    close(*file);
    return NULL;
}

static uint64_t whole_pages(uint64_t bytes)
{
    uint64_t page = sysconf(_SC_PAGESIZE);
    return (bytes + page - 1) / page * page;
}

// One count serves every program of this process, since a GPU sees them all in one address space.
// Addresses are not used again, so that a stale pointer faults. 0 once the window is full.
static DeviceAddress next_address(uint64_t bytes, bool managed)
{
    static _Atomic uint64_t taken;
    uint64_t span = (bytes / GAP_BYTES + 2) * GAP_BYTES;
    uint64_t offset = atomic_fetch_add(&taken, span) + GAP_BYTES;
    if (offset + span > WIRE_WINDOW_BYTES)
        return 0;
    return (managed ? WIRE_MANAGED_WINDOW : WIRE_PINNED_WINDOW) + offset;
}

static bool has_room(Server *server, uint64_t bytes)
{
    uint64_t free_bytes = 0, limit = MAX_TIMED_SHARED_BYTES;
    if (!server->options.spin)
        server->device->ops->memory(server->device, &free_bytes, &limit);
    return server->shares->len < MAX_SHARES && bytes > 0 && bytes <= limit &&
           server->shared_bytes + whole_pages(bytes) <= limit;
}

static void drop_pages(const Share *share)
{
    if (share->kernels != share->theirs)
        g_free(share->kernels);
    munmap(share->theirs, whole_pages(share->bytes));
}

int shares_add(Server *server, uint64_t bytes, bool managed, DeviceAddress *address)
{
    int file = -1;
    Share share = {.address = has_room(server, bytes) ? next_address(bytes, managed) : 0,
                   .bytes = bytes};
    if (!share.address || !(share.theirs = shared_pages_new(whole_pages(bytes), &file)))
        return cudaErrorMemoryAllocation;
    bool counted = server->graded && !server->options.spin;
    share.kernels = counted ? g_malloc0(whole_pages(bytes)) : share.theirs;
    // A GPU pins whole pages. The CPU device gets the exact size, for its bounds checks.
    int status =
        server->device->ops->share(server->device, share.address, share.kernels,
                                   server->options.spin ? whole_pages(bytes) : bytes, managed);
    if (status == cudaSuccess) {
        g_array_append_val(server->shares, share);
        server->shared_bytes += whole_pages(bytes);
        *address = share.address;
        if (!send_byte(server->socket, WIRE_BELL, file))
            status = server_end(server, errno == EAGAIN ? SERVED_JUNK : SERVED_CLOSED);
    } else {
        drop_pages(&share);
    }
    close(file);
    return status;
}

// Both windows take their offsets from one count, so the list is in the order of the offsets.
static int compare_to_share(const void *key, const void *element)
{
    const Share *share = element;
    uint64_t offset = (*(const DeviceAddress *)key - WIRE_PINNED_WINDOW) % WIRE_WINDOW_BYTES;
    uint64_t start = (share->address - WIRE_PINNED_WINDOW) % WIRE_WINDOW_BYTES;
    return offset < start ? -1 : offset - start >= share->bytes;
}

static Share *share_at(const Server *server, DeviceAddress address)
{
    if (!wire_is_shared(address) || !server->shares->len)
        return NULL;
    Share *share = bsearch(&address, server->shares->data, server->shares->len, sizeof *share,
                           compare_to_share);
    return share && address - share->address < share->bytes ? share : NULL;
}

uint8_t *shares_find(const Server *server, DeviceAddress address, uint64_t bytes)
{
    const Share *share = server->options.spin ? NULL : share_at(server, address);
    if (!share || bytes > share->bytes - (address - share->address))
        return NULL;
    return share->theirs + (address - share->address);
}

int shares_remove(Server *server, DeviceAddress address, uint64_t *bytes)
{
    const Share *share = share_at(server, address);
    if (!share || share->address != address)
        return cudaErrorInvalidValue;
    // After a fault the device may keep its pointer, but it runs nothing more.
    int status = server->device->ops->unshare(server->device, address);
    *bytes = share->bytes;
    server->shared_bytes -= whole_pages(share->bytes);
    drop_pages(share);
    g_array_remove_index(server->shares, share - (Share *)server->shares->data);
    return status;
}

void shares_clear(Server *server)
{
    for (uint64_t bytes; server->shares->len;)
        shares_remove(server, g_array_index(server->shares, Share, server->shares->len - 1).address,
                      &bytes);
}

void shares_before_launch(Server *server)
{
    for (guint i = 0; server->graded && i < server->shares->len; i++) {
        const Share *share = &g_array_index(server->shares, Share, i);
        if (share->kernels != share->theirs)
            memcpy(share->kernels, share->theirs, share->bytes);
    }
}

static uint64_t hand_on(uint8_t *to, const uint8_t *from, uint64_t bytes)
{
    uint64_t changed = 0;
    if (memcmp(to, from, bytes) == 0)
        return 0;
    for (uint64_t at = 0; at < bytes; at += COMPARED_BYTES) {
        uint64_t length = MIN(COMPARED_BYTES, bytes - at);
        if (memcmp(to + at, from + at, length) != 0) {
            memcpy(to + at, from + at, length);
            changed += length;
        }
    }
    return changed;
}

void shares_after_launch(Server *server)
{
    for (guint i = 0; server->graded && i < server->shares->len; i++) {
        const Share *share = &g_array_index(server->shares, Share, i);
        for (uint64_t at = 0; share->kernels != share->theirs && at < share->bytes;
             at += SKIPPED_BYTES)
            server->exposed_bytes += hand_on(share->theirs + at, share->kernels + at,
                                             MIN(SKIPPED_BYTES, share->bytes - at));
    }
}
