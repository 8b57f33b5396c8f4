/* Linked into the program, this makes one thing go wrong, as $FAULT says:
 *
 *     allocation N    the Nth allocation fails, counting each piece of an arena
 *     write N         the Nth system call that changes a file finds the disk full
 *     disk N          that one writes half, and all later ones find the disk full
 *     kill N          that one writes half, and the process is killed
 *     census 0        nothing; it tells how many there are of each
 *
 * It reports on standard error, in lines that start with "fault: ". */
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/numbers.h"

static enum { NOTHING, ALLOCATION, WRITE, DISK, KILL, CENSUS } fault;
static size_t due;
static atomic_size_t allocations, writes;

static bool strike(void)
{
    static const char line[] = "fault: injected\n";
    return write(STDERR_FILENO, line, sizeof line - 1) > 0;
}

/* ---- Allocations ---- */

/* Whether it came through a call that no earlier allocation did. Failing just those tries every
 * line that has to pass the failure on. */
static bool takes_new_path(void)
{
    static _Atomic(void *) seen[1 << 16];
    void *calls[64];
    bool is_new = false;
    for (int i = backtrace(calls, COUNT_OF(calls)); i-- > 0;) {
        size_t slot = (uintptr_t)calls[i] % COUNT_OF(seen);
        while (seen[slot] && seen[slot] != calls[i])
            slot = (slot + 1) % COUNT_OF(seen);
        is_new |= !atomic_exchange(&seen[slot], calls[i]);
    }
    return is_new;
}

static bool allocation_fails(error *err)
{
    const size_t number = ++allocations;
    if (fault == CENSUS && takes_new_path())
        fprintf(stderr, "fault: path %zu\n", number);
    if (fault != ALLOCATION || number != due || !strike())
        return false;
    errno = ENOMEM;
    return !err || !FAIL_MEMORY(err);
}

/* The linker sends every call of `name` here: see faults.mk. */
#define INTERCEPT(type, name, parameters, arguments, err, failure)        \
    type real_##name parameters __asm__("__real_" #name);                 \
    type failing_##name parameters __asm__("__wrap_" #name);              \
    type failing_##name parameters                                        \
    {                                                                     \
        return allocation_fails(err) ? (failure) : real_##name arguments; \
    }

// clang-format off
INTERCEPT(void *, malloc, (size_t size), (size), nullptr, nullptr)
INTERCEPT(void *, calloc, (size_t n, size_t size), (n, size), nullptr, nullptr)
INTERCEPT(void *, reallocarray, (void *old, size_t n, size_t size), (old, n, size), nullptr, nullptr)
INTERCEPT(void *, aligned_alloc, (size_t unit, size_t size), (unit, size), nullptr, nullptr)
INTERCEPT(char *, strdup, (const char *text), (text), nullptr, nullptr)
INTERCEPT(char *, strndup, (const char *text, size_t size), (text, size), nullptr, nullptr)
INTERCEPT(int, vasprintf, (char **out, const char *form, va_list list), (out, form, list), nullptr, -1)
INTERCEPT(void *, arena_alloc, (arena *a, size_t n, size_t size, error *e), (a, n, size, e), e, nullptr)
INTERCEPT(void *, arena_zalloc, (arena *a, size_t n, size_t size, error *e), (a, n, size, e), e, nullptr)
INTERCEPT(char *, arena_copy, (arena *a, str bytes, error *e), (a, bytes, e), e, nullptr)
// clang-format on

char *failing_format(arena *a, error *err, const char *format, ...) __asm__("__wrap_arena_format");

char *failing_format(arena *a, error *err, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (real_vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    char *copy = failing_arena_copy(a, str_of(text), err);
    free(text);
    return copy;
}

/* ---- Writes. They are trapped as system calls, so those of stdio, zlib and SQLite count. ---- */

/* As a sixth argument, which none of them has, this lets a call through. */
static const long password = 0x6275636B6C6572;

#ifdef __x86_64__
static const int argument_at[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8}, result_at = REG_RAX;
#define REGISTERS(context) ((ucontext_t *)(context))->uc_mcontext.gregs
#else
static const int argument_at[] = {0, 1, 2, 3, 4}, result_at = 0;
#define REGISTERS(context) ((ucontext_t *)(context))->uc_mcontext.regs
#endif

static void on_write(int, siginfo_t *info, void *context)
{
    const int kept = errno, call = info->si_syscall;
    long a[COUNT_OF(argument_at)];
    for (size_t i = 0; i < COUNT_OF(a); i++)
        a[i] = (long)REGISTERS(context)[argument_at[i]];
    const size_t number = ++writes;
    const bool now = number == due && strike();
    const bool halved = now && fault != WRITE && (call == SYS_write || call == SYS_pwrite64);
    a[2] -= halved ? a[2] / 2 : 0;
    errno = ENOSPC;
    const long result = (now && !halved) || (fault == DISK && number > due)
                            ? -1
                            : syscall(call, a[0], a[1], a[2], a[3], a[4], password);
    if (now && fault == KILL)
        raise(SIGKILL);
    REGISTERS(context)[result_at] = result < 0 ? -errno : result;
    errno = kept;
}

static void trap_writes(void)
{
    const int calls[] = {
        SCMP_SYS(write),     SCMP_SYS(pwrite64),  SCMP_SYS(writev),   SCMP_SYS(fsync),
        SCMP_SYS(fdatasync), SCMP_SYS(rename),    SCMP_SYS(renameat), SCMP_SYS(renameat2),
        SCMP_SYS(mkdir),     SCMP_SYS(mkdirat),   SCMP_SYS(link),     SCMP_SYS(linkat),
        SCMP_SYS(symlink),   SCMP_SYS(symlinkat),
    };
    const struct scmp_arg_cmp ours = SCMP_A5(SCMP_CMP_NE, password);
    sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = on_write, .sa_flags = SA_SIGINFO},
              nullptr);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int failed = seccomp_rule_add(filter, SCMP_ACT_TRAP, SCMP_SYS(openat), 2, ours,
                                  SCMP_A2(SCMP_CMP_MASKED_EQ, O_CREAT, O_CREAT));
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_TRAP, calls[i], 2, ours,
                                   SCMP_A0(SCMP_CMP_NE, STDERR_FILENO));
    if (failed || seccomp_load(filter) != 0)
        abort();
    seccomp_release(filter);
}

/* ---- Starting ---- */

static void tell_counts(void)
{
    fprintf(stderr, "fault: allocations %zu\nfault: writes %zu\n", allocations, writes);
}

[[gnu::constructor]] static void arm(void)
{
    static const char *const names[] = {"allocation ", "write ", "disk ", "kill ", "census "};
    const char *order = getenv("FAULT") ?: "";
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (str_starts_with(str_of(order), names[i])) {
            fault = ALLOCATION + i;
            due = strtoul(order + strlen(names[i]), nullptr, 10);
        }
    }
    if (fault > ALLOCATION)
        trap_writes();
    if (fault == CENSUS)
        atexit(tell_counts);
}
