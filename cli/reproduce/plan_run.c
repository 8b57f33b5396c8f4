/* Running a plan: each step is this program, started again. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/reproduce/plan.h"
#include "cli/reproduce/receipt.h"
#include "cli/terminal.h"
#include "io/file.h"
#include "nn/multiply.h"

/* ---- Estimating ---- */

/* In the cores that a step's cost is counted in, by the best of a few matrix products. */
static bool measure_speed(const plan *p, double *speed, error *err)
{
    enum { SIDE = 1024, TRIES = 5 };
    runtime r = {0};
    if (!runtime_init(&r, p->isa, p->threads ? (int)strtol(p->threads, NULL, 10) : 0, err))
        return false;
    pass trial = pass_begin(&r, PRECISION_FP32, r.threads);
    const tensor x = tensor_zeros(&trial, SIDE, SIDE), y = tensor_new(&trial, SIDE, SIDE);
    double least = INFINITY;
    for (size_t i = 0; i < TRIES && (i == 0 || least < 0.1); i++) {
        const double started = clock_seconds();
        multiply_by_transpose(&trial, x, x, &(epilogue){.y = y.data, .stride = SIDE});
        least = fmin(least, clock_seconds() - started);
    }
    *speed = 2.0 * SIDE * SIDE * SIDE / least / 100e9;
    const bool ok = pass_end(&trial, err);
    runtime_free(&r);
    return ok;
}

static bool check_built(const plan *p, error *err)
{
    return p->failure.kind == ERROR_NONE || FAIL(err, p->failure.kind, "%s", p->failure.message);
}

bool plan_announce(const plan *p, error *err)
{
    size_t left = 0;
    double cost = 0, speed = 1;
    for (size_t i = 0; i < p->steps.count; i++) {
        left += p->steps.items[i]->state == STEP_WAITING;
        cost += p->steps.items[i]->state == STEP_WAITING ? p->steps.items[i]->cost : 0;
    }
    if (!check_built(p, err) || (left > 0 && !measure_speed(p, &speed, err)))
        return false;
    const unsigned long minutes = (unsigned long)ceil(cost / speed / 60);
    if (left == 0)
        note("all %zu steps are done, in %s", p->steps.count, p->folder);
    else
        note(
            "%zu of %zu steps are left: about %lu h %02lu min on this machine. They are kept in %s",
            left, p->steps.count, minutes / 60, minutes % 60, p->folder);
    return true;
}

double plan_seconds_spent(const plan *p)
{
    double seconds = 0;
    for (size_t i = 0; i < p->steps.count; i++)
        seconds += receipt_seconds(p->steps.items[i]->path);
    return seconds;
}

/* ---- Printing ---- */

static void put_for_shell(page *out, const char *word)
{
    static const char harmless[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./,=";
    const char *quote = *word && !word[strspn(word, harmless)] ? "" : "'";
    put(out, "%s", quote);
    for (const char *end; *word; word = end + (*end == '\'')) {
        end = strchrnul(word, '\'');
        put_safe(out, (str){word, (size_t)(end - word)});
        put(out, "%s", *end ? "'\\''" : "");
    }
    put(out, "%s", quote);
}

bool plan_print(const plan *p, error *err)
{
    page out = {0};
    for (size_t i = 0; i < p->steps.count; i++) {
        const step *s = p->steps.items[i];
        for (size_t w = 0; s->state == STEP_WAITING && w < s->words.count; w++) {
            put_for_shell(&out, s->words.items[w]);
            put(&out, w + 1 < s->words.count ? " " : "\n");
        }
    }
    return page_print(&out, err);
}

/* ---- Running ---- */

/* In a new process, whose results are in its files. It stops when its parent dies, and ignores
 * Ctrl-C, since two signals would keep it from saving. It holds the step's lock until it has. */
static _Noreturn void become(const step *s, pid_t parent)
{
    signal(SIGINT, SIG_IGN);
    const int nothing = open("/dev/null", O_RDWR);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent && nothing >= 0 &&
        dup2(nothing, STDIN_FILENO) >= 0 && dup2(nothing, STDOUT_FILENO) >= 0)
        execv("/proc/self/exe", (char *const *)s->words.items);
    _exit(EXIT_FAILURE);
}

static bool run_command(step *s, int receipt, error *err)
{
    if (!array_push(&s->words, NULL, err))
        return false;
    s->words.count--;
    const pid_t parent = getpid(), child = fork();
    if (child == 0)
        become(s, parent);

    int status;
    struct rusage usage;
    while (child < 0 || wait4(child, &status, 0, &usage) < 0)
        if (child < 0 || errno != EINTR)
            return FAIL_ERRNO(err, s->name);
    const double seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    s->state = status == 0 ? STEP_DONE : STEP_FAILED;
    return receipt_add(receipt, status == 0, seconds, err) &&
           (!WIFSIGNALED(status) || FAIL(err, ERROR_CANCELLED, "%s: %s; the same command resumes",
                                         s->name, strsignal(WTERMSIG(status))));
}

static bool run_step(plan *p, step *s, error *err)
{
    const char *folder = plan_format(p, "%.*s", (int)(strrchr(s->path, '/') - s->path), s->path);
    const int receipt = make_folders(folder, err) ? receipt_lock(s->path, err) : -1;
    if (receipt < 0)
        return false;
    if (receipt_says_done(s->path))
        s->state = STEP_DONE;
    const bool ok = s->state == STEP_DONE || run_command(s, receipt, err);
    close(receipt);
    return ok;
}

bool plan_run(plan *p, error *err)
{
    if (!check_built(p, err))
        return false;
    for (size_t i = 0; i < p->steps.count; i++) {
        step *s = p->steps.items[i];
        for (size_t n = 0; s->state == STEP_WAITING && n < s->needs.count; n++)
            if (s->needs.items[n]->state != STEP_DONE)
                s->state = STEP_FAILED;
        if (s->state != STEP_WAITING)
            continue;
        note("step %zu of %zu: %s", i + 1, p->steps.count, s->name);
        if (!run_step(p, s, err))
            return false;
        if (s->state == STEP_FAILED)
            warning("%s failed, so what needs it is not run", s->name);
    }
    return true;
}
