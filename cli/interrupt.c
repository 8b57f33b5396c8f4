#include "cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/terminal.h"

static struct {
    const char *_Atomic path; /* nullptr when there is no partial file */
    int fd;
    atomic_size_t whole_bytes;
    page farewell; /* made in advance, since a signal handler cannot format */
} partial;

static atomic_bool deferring;
static atomic_int pending; /* the signal that was deferred, or 0 */

/* Only calls that are safe in a signal handler. */
static void tidy_up(void)
{
    status_clear();
    const char *path = atomic_exchange(&partial.path, nullptr);
    if (!path)
        return;
    if (partial.whole_bytes == 0)
        unlink(path);
    else if (ftruncate(partial.fd, (off_t)partial.whole_bytes) == 0)
        (void)!write(STDERR_FILENO, partial.farewell.text.items, partial.farewell.text.count);
}

static void on_interrupt(int number)
{
    /* Only the main thread writes results, so there the handler cannot race with a write. */
    if (gettid() != getpid()) {
        tgkill(getpid(), getpid(), number);
        return;
    }
    if (deferring && atomic_exchange(&pending, number) == 0)
        return;
    tidy_up();
    signal(number, SIG_DFL);
    raise(number);
}

void catch_interrupts(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction inherited;
        if (sigaction(numbers[i], nullptr, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, nullptr); /* but not under nohup */
    }
    /* So that a file past its size limit and a closed pipe are ordinary write errors. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
}

void defer_interrupts(void)
{
    deferring = true;
}

bool interrupt_is_pending(void)
{
    return pending != 0;
}

void raise_pending_interrupt(void)
{
    if (pending)
        raise(pending);
}

void dismiss_interrupt(void)
{
    pending = 0;
}

void partial_watch(const char *path, int fd, size_t whole_bytes)
{
    put(&partial.farewell, "buckler: the finished rows are in ");
    put_safe(&partial.farewell, str_of(path));
    put(&partial.farewell, "\n");
    partial.fd = fd;
    partial.whole_bytes = whole_bytes;
    partial.path = path;
}

void partial_advance(size_t bytes)
{
    partial.whole_bytes += bytes;
}

void partial_forget(void)
{
    partial.path = nullptr;
    page_free(&partial.farewell);
}

void partial_abandon(void)
{
    tidy_up();
    partial_forget();
}
