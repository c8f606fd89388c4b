// Seccomp filters. The rules close the ways round the limits and out of the namespaces. The gate
// lets us count processes exactly, which RLIMIT_NPROC cannot do for root and cgroups cannot do
// for a user who was given none.
#include "sandbox/internal.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __aarch64__
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#else
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#endif

// Newer than the headers of the oldest system that we build on, and the same on every processor.
enum { CALL_MEMFD_SECRET = 447, CALL_FCHMODAT2 = 452, CALL_SETXATTRAT = 463, X32_CALLS = 1 << 30 };

#define PRETEND (SECCOMP_RET_ERRNO | 0)
#define REFUSE (SECCOMP_RET_ERRNO | EPERM)
#define ABSENT (SECCOMP_RET_ERRNO | ENOSYS)

static void emit(Filter *filter, uint16_t code, uint32_t value, uint8_t if_true, uint8_t if_false)
{
    g_assert(filter->length < G_N_ELEMENTS(filter->code));
    filter->code[filter->length++] = (struct sock_filter){code, if_true, if_false, value};
}

static void load(Filter *filter, size_t field)
{
    emit(filter, BPF_LD | BPF_W | BPF_ABS, field, 0, 0);
}

static void give(Filter *filter, uint32_t action)
{
    emit(filter, BPF_RET | BPF_K, action, 0, 0);
}

static void give_if(Filter *filter, uint16_t comparison, uint32_t value, uint32_t action)
{
    emit(filter, BPF_JMP | comparison | BPF_K, value, 0, 1);
    give(filter, action);
}

// `calls` ends with -1.
static void answer(Filter *filter, uint32_t action, const int *calls)
{
    for (; *calls >= 0; calls++)
        give_if(filter, BPF_JEQ, *calls, action);
}

// Another calling convention numbers the calls differently, and would slip past every rule.
static void begin(Filter *filter)
{
    filter->length = 0;
    load(filter, offsetof(struct seccomp_data, arch));
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, NATIVE_ARCH, 1, 0);
    give(filter, ABSENT);
    load(filter, offsetof(struct seccomp_data, nr));
    give_if(filter, BPF_JGE, X32_CALLS, ABSENT);
}

// Gives `action` for a call that has SIGSTOP as this argument.
static void answer_stop(Filter *filter, uint32_t action, int call, int argument)
{
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4);
    load(filter, offsetof(struct seccomp_data, args) + argument * sizeof(uint64_t));
    give_if(filter, BPF_JEQ, SIGSTOP, action);
    give(filter, SECCOMP_RET_ALLOW);
}

void filter_rules(Filter *filter, const SandboxSpec *spec)
{
    begin(filter);
    // All stay in one session and one group, which is how we measure them and how we kill them.
    answer(filter, PRETEND, (const int[]){SYS_setsid, SYS_setpgid, -1});
    // Parts of the kernel that coursework never needs.
    answer(filter, REFUSE,
           (const int[]){SYS_unshare, SYS_setns, SYS_mount, SYS_keyctl, SYS_add_key,
                         SYS_request_key, SYS_bpf, SYS_perf_event_open, SYS_userfaultfd,
                         SYS_io_uring_setup, SYS_process_vm_writev, SYS_syslog, -1});
    // The tool needs memory files for the channel, and LeakSanitizer traces its own threads. For
    // anything else, such files would hold memory that no process is charged for.
    if (!spec->tool)
        answer(filter, REFUSE,
               (const int[]){SYS_memfd_create, CALL_MEMFD_SECRET, SYS_shmget, SYS_msgget,
                             SYS_semget, SYS_ptrace, -1});
    // Root owns the real /dev/null, and needs no capability to change who may use it.
    if (geteuid() == 0 && !spec->unconfined) {
        answer(filter, PRETEND, (const int[]){SYS_fchmod, SYS_fchmodat, CALL_FCHMODAT2, -1});
        answer(filter, REFUSE,
               (const int[]){SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, CALL_SETXATTRAT, -1});
#ifdef SYS_chmod
        give_if(filter, BPF_JEQ, SYS_chmod, PRETEND);
#endif
    }
    // Being stopped does not count as sleep, so a program must not do it to itself.
    if (spec->limits.sleep_seconds > 0) {
        answer_stop(filter, SECCOMP_RET_KILL_PROCESS, SYS_kill, 1);
        answer_stop(filter, SECCOMP_RET_KILL_PROCESS, SYS_tkill, 1);
        answer_stop(filter, SECCOMP_RET_KILL_PROCESS, SYS_tgkill, 2);
    }
    // A filter cannot read clone3's flags. Without it the C library uses clone.
    give_if(filter, BPF_JEQ, SYS_clone3, ABSENT);
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3);
    load(filter, offsetof(struct seccomp_data, args[0]));
    give_if(filter, BPF_JSET, CLONE_NEWUSER | CLONE_PARENT, REFUSE);
    give(filter, SECCOMP_RET_ALLOW);
}

void filter_gate(Filter *filter)
{
    begin(filter);
    give_if(filter, BPF_JEQ, SYS_clone, SECCOMP_RET_USER_NOTIF);
#ifdef SYS_fork
    answer(filter, SECCOMP_RET_USER_NOTIF, (const int[]){SYS_fork, SYS_vfork, -1});
#endif
    give(filter, SECCOMP_RET_ALLOW);
}

int filter_install(const Filter *filter, bool listen)
{
    struct sock_fprog program = {filter->length, (struct sock_filter *)filter->code};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    // The last flag does nothing for us, but a kernel that knows it can also let a call go ahead.
    unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, listen ? flags : 0, &program);
}

void gate_admit(int gate)
{
    struct seccomp_notif request = {0};
    if (ioctl(gate, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0)
        return; // the caller died meanwhile
    struct seccomp_notif_resp response = {.id = request.id,
                                          .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(gate, SECCOMP_IOCTL_NOTIF_SEND, &response);
}
