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
#include "base/parcel.h"
#include "cli/cluster/dealer.h"
#include "cli/cluster/ranks.h"
#include "cli/reproduce/plan.h"
#include "cli/reproduce/receipt.h"
#include "cli/terminal.h"
#include "io/file.h"
#include "nn/multiply.h"

static bool is_due(const step *s)
{
    return s->state == STEP_WAITING && !s->aside && !s->dealt;
}

/* ---- Estimating ---- */

/* In the cores that a step's cost is counted in, by the best of a few matrix products. */
static bool measure_speed(const plan *p, double *speed, error *err)
{
    enum { SIDE = 1024, TRIES = 5 };
    runtime r = {};
    if (!runtime_init(&r, p->isa, p->threads ? (int)strtol(p->threads, nullptr, 10) : 0, err))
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
    size_t left = 0, own = 0;
    double cost = 0, speed = 1;
    for (size_t i = 0; i < p->steps.count; i++) {
        left += is_due(p->steps.items[i]);
        own += !p->steps.items[i]->aside;
        cost += is_due(p->steps.items[i]) ? p->steps.items[i]->cost : 0;
    }
    if (!check_built(p, err) || (left > 0 && !measure_speed(p, &speed, err)))
        return false;
    const unsigned long minutes = (unsigned long)ceil(cost / speed / 60 / rank_count());
    if (left == 0)
        note("all %zu steps are done, in %s", own, p->folder);
    else
        note("%zu of %zu steps are left: about %lu h %02lu min %s. They are kept in %s", left, own,
             minutes / 60, minutes % 60,
             rank_count() > 1 ? "if they keep all ranks busy" : "on this machine", p->folder);
    return true;
}

bool plan_is_finished(const plan *p)
{
    for (size_t i = 0; i < p->steps.count; i++)
        if (p->steps.items[i]->state != STEP_DONE)
            return false;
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
    page out = {};
    for (size_t i = 0; i < p->steps.count; i++) {
        const step *s = p->steps.items[i];
        for (size_t w = 0; is_due(s) && w < s->words.count; w++) {
            put_for_shell(&out, s->words.items[w]);
            put(&out, w + 1 < s->words.count ? " " : "\n");
        }
    }
    return page_print(&out, err);
}

/* ---- Running a step, on any rank ---- */

typedef struct {
    const char *name, *path;
    ARRAY(const char *) words; /* and then nullptr */
    step_state state;
} errand;

/* In a new process, whose results are in its files. It stops when its parent dies, and ignores
 * Ctrl-C, since two signals would keep it from saving. It holds the step's lock until it has. */
[[noreturn]] static void become(const errand *e, pid_t parent)
{
    signal(SIGINT, SIG_IGN);
    const int nothing = open("/dev/null", O_RDWR);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent && nothing >= 0 &&
        dup2(nothing, STDIN_FILENO) >= 0 && dup2(nothing, STDOUT_FILENO) >= 0)
        execv("/proc/self/exe", (char *const *)e->words.items);
    _exit(EXIT_FAILURE);
}

/* The step's own fault, which another try would repeat. */
static bool is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT || signal == SIGILL ||
           signal == SIGFPE;
}

static bool run_command(errand *e, int receipt, error *err)
{
    /* The receipt may still call done a result that has since been deleted. */
    if (!receipt_add(receipt, false, 0, err))
        return false;
    const pid_t parent = getpid(), child = fork();
    if (child == 0)
        become(e, parent);

    int status;
    struct rusage usage;
    while (child < 0 || wait4(child, &status, 0, &usage) < 0)
        if (child < 0 || errno != EINTR)
            return FAIL_ERRNO(err, e->name);
    const double seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    e->state = status == 0 ? STEP_DONE : STEP_FAILED;
    const bool interrupted = WIFSIGNALED(status) && !is_crash(WTERMSIG(status));
    return receipt_add(receipt, status == 0, seconds, err) &&
           (!interrupted || FAIL(err, ERROR_CANCELLED, "%s: %s; the same command resumes", e->name,
                                 strsignal(WTERMSIG(status))));
}

static bool run_errand(errand *e, error *err)
{
    char *folder = strndup(e->path, (size_t)(strrchr(e->path, '/') - e->path));
    const bool has_folder = folder ? make_folders(folder, err) : FAIL_MEMORY(err);
    free(folder);
    const int receipt = has_folder ? receipt_lock(e->path, err) : -1;
    if (receipt < 0)
        return false;
    e->state = STEP_DONE;
    const bool ok = receipt_says_done(e->path) || run_command(e, receipt, err);
    close(receipt);
    return ok;
}

/* A task is the step's number, name, path and words. */
static bool run_step(void *, str task, buffer *result, error *err)
{
    parcel_take(&task);
    errand e = {.name = parcel_take(&task).data};
    e.path = parcel_take(&task).data;
    bool ok = true;
    while (ok && task.size > 0)
        ok = array_push(&e.words, parcel_take(&task).data, err);
    ok = ok && array_push(&e.words, nullptr, err) && run_errand(&e, err) &&
         PARCEL_PUT(result, e.state, err);
    array_free(&e.words);
    return ok;
}

bool plan_follow(error *err)
{
    return work_for_leader(run_step, nullptr, err);
}

/* ---- Dealing the steps ---- */

/* Also marks it as failed if one that it needs has. */
static bool can_start(step *s)
{
    bool ready = is_due(s);
    for (size_t n = 0; is_due(s) && n < s->needs.count; n++) {
        ready &= s->needs.items[n]->state == STEP_DONE;
        if (s->needs.items[n]->state == STEP_FAILED)
            s->state = STEP_FAILED;
    }
    return ready;
}

/* What another run is making comes last, as it has to be waited for. SIZE_MAX if there is none. */
static size_t choose_step(const plan *p)
{
    size_t locked = SIZE_MAX;
    for (size_t i = 0; i < p->steps.count; i++) {
        if (!can_start(p->steps.items[i]))
            continue;
        if (!receipt_is_locked(p->steps.items[i]->path))
            return i;
        locked = min_size(locked, i);
    }
    return locked;
}

static bool put_word(buffer *task, const char *word, error *err)
{
    return parcel_put(task, word, strlen(word) + 1, err);
}

static bool next_step(void *context, task_request wanted, buffer *task, error *err)
{
    plan *p = context;
    const size_t index = choose_step(p);
    if (index == SIZE_MAX)
        return true;
    step *s = p->steps.items[index];
    s->dealt = true;
    note("step %zu of %zu%s: %s", index + 1, p->steps.count,
         rank_count() > 1 ? plan_format(p, ", on rank %d", wanted.rank) : "", s->name);
    bool ok = PARCEL_PUT(task, index, err) && put_word(task, s->name, err) &&
              put_word(task, s->path, err);
    for (size_t i = 0; ok && i < s->words.count; i++)
        ok = put_word(task, s->words.items[i], err);
    return ok;
}

static bool take_step(void *context, str task, str result, error *)
{
    step *s = ((plan *)context)->steps.items[PARCEL_TAKE(&task, size_t)];
    if ((s->state = PARCEL_TAKE(&result, step_state)) == STEP_FAILED)
        warning("%s failed, so what needs it is not run", s->name);
    return true;
}

bool plan_run(plan *p, error *err)
{
    return check_built(p, err) &&
           deal(&(dealer){next_step, run_step, take_step, .context = p}, err);
}
