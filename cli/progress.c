#include "cli/progress.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "cli/terminal.h"

static constexpr double quiet_seconds = 0.5;
static constexpr double redraw_seconds = 0.1;
static constexpr double quick_batch_seconds = 1;

progress progress_start(const char *unit)
{
    return (progress){
        .unit = unit,
        .visible = is_terminal(STDERR_FILENO),
        .started = clock_seconds(),
    };
}

static void put_figures(page *line, const progress *p, uint64_t done, uint64_t total,
                        double seconds)
{
    const char *unit = p->unit ? p->unit : "MB";
    const double scale = p->unit ? 1 : 1e-6;
    const double rate = (double)(done - p->first) / seconds;
    put(line, ": %.0f", scale * (double)done);
    if (total > 0)
        put(line, " of %.0f", scale * (double)total);
    put(line, " %s", unit);
    if (rate <= 0)
        return;
    if (scale * rate >= 1)
        put(line, ", %.1f/s", scale * rate);
    else
        put(line, ", %.1f s each", 1 / (scale * rate));
    if (total > done) {
        const unsigned long left = (unsigned long)((double)(total - done) / rate) + 1;
        if (left >= 3600)
            put(line, ", %lu h %02lu min left", left / 3600, left / 60 % 60);
        else
            put(line, ", %lu:%02lu left", left / 60, left % 60);
    }
}

bool progress_is_due(const progress *p)
{
    const double now = clock_seconds();
    return p->visible && now - p->started >= quiet_seconds && now - p->drawn >= redraw_seconds;
}

void progress_update(progress *p, const char *what, uint64_t done, uint64_t total)
{
    const double now = clock_seconds();
    if (!progress_is_due(p))
        return;
    page line = {};
    put_figures(&line, p, done, total, now - p->started);
    status_show(what, buffer_str(&line.text).data);
    page_free(&line);
    p->drawn = now;
}

static bool report(void *context, const char *what, uint64_t done, uint64_t total)
{
    progress *p = context;
    if (total != p->total || done < p->done) { /* another file or epoch, maybe resumed midway */
        p->started = clock_seconds();
        p->first = done;
        p->total = total;
    }
    p->done = done;
    progress_update(p, what, done, total);
    return true;
}

buckler_progress progress_callback(progress *p)
{
    return (buckler_progress){report, p};
}

size_t next_batch_size(size_t size, double seconds_taken, size_t most)
{
    return seconds_taken < quick_batch_seconds ? min_size(2 * size, most) : size;
}
