#include "cli/terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/numbers.h"

static volatile sig_atomic_t status_is_shown;
static bool hushed, met_closed_pipe;

bool is_terminal(int fd)
{
    const char *kind = getenv("TERM");
    return isatty(fd) && !(kind && strcmp(kind, "dumb") == 0);
}

bool wants_colour(int fd)
{
    const char *refusal = getenv("NO_COLOR");
    return is_terminal(fd) && !(refusal && *refusal);
}

static bool fail_to_write(const char *name, error *err)
{
    if (errno != EPIPE)
        return FAIL_ERRNO(err, name);
    met_closed_pipe = true;
    return FAIL(err, ERROR_CANCELLED, "%s: %s", name, strerror(EPIPE));
}

bool page_write(page *p, int fd, const char *name, error *err)
{
    const str bytes = buffer_str(&p->text);
    p->text.count = 0;
    if (!page_check(p, err))
        return false;
    if (status_is_shown && isatty(fd))
        status_clear();
    for (size_t done = 0; done < bytes.size;) {
        const ssize_t written = write(fd, bytes.data + done, bytes.size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return fail_to_write(name, err);
    }
    return true;
}

bool is_closed_pipe(const error *err)
{
    return met_closed_pipe && err->kind == ERROR_CANCELLED;
}

bool page_print(page *p, error *err)
{
    const bool ok = page_write(p, STDOUT_FILENO, "standard output", err);
    page_free(p);
    return ok;
}

/* If standard error fails, there is nowhere left to say so. */
static void show(page *p)
{
    error ignored;
    page_write(p, STDERR_FILENO, "standard error", &ignored);
    page_free(p);
}

static void say(style s, const char *heading, const char *message)
{
    page p = {.colour = wants_colour(STDERR_FILENO)};
    put_cell(&p, s, heading, 0);
    put_safe(&p, str_of(message));
    put(&p, "\n");
    show(&p);
}

static void say_formatted(style s, const char *heading, const char *format, va_list args)
{
    char message[4096];
    vsnprintf(message, sizeof message, format, args);
    if (!hushed)
        say(s, heading, message);
}

void hush_notes(void)
{
    hushed = true;
}

void note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say_formatted(STYLE_FAINT, "buckler: ", format, args);
    va_end(args);
}

void warning(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say_formatted(STYLE_BOLD, "buckler: warning: ", format, args);
    va_end(args);
}

void complain(const error *err)
{
    say(STYLE_BAD, "buckler: error: ", err->message);
}

void status_show(const char *subject, const char *figures)
{
    struct winsize window;
    const bool sized = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    const size_t columns = sized ? window.ws_col - 1U : 79; /* a full line could wrap */
    const size_t shown = min_size(strlen(figures), columns);
    const size_t length = strlen(subject), room = min_size(length, columns - shown);

    page p = {};
    put_safe(&p, (str){subject + length - room, room});
    put_safe(&p, (str){figures, shown});
    show(&p);
    status_is_shown = true;
}

void status_clear(void)
{
    static const char erase_line[] = "\r\033[K";
    if (status_is_shown && write(STDERR_FILENO, erase_line, sizeof erase_line - 1) > 0)
        status_is_shown = false;
}
