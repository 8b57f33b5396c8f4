#include "train/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/numbers.h"
#include "io/file.h"
#include "io/json_write.h"

static bool tidy(const run_folder *f, error *err)
{
    DIR *listing = opendir(f->path);
    if (!listing)
        return FAIL_ERRNO(err, f->path);
    const bool ours = is_file(f->state_path);
    bool foreign = false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const str name = str_of(entry->d_name);
        if (str_ends_with(name, ".incomplete") &&
            (ours || str_starts_with(name, "training.state.")))
            unlinkat(f->lock, entry->d_name, 0);
        else
            foreign |= !ours && name.data[0] != '.';
    }
    closedir(listing);
    return !foreign ||
           FAIL(err, ERROR_USAGE,
                "%s holds files that are not a training run's: choose another --output", f->path);
}

bool run_folder_open(run_folder *f, const char *path, arena *memory, error *err)
{
    *f = (run_folder){
        .path = path,
        .state_path = arena_format(memory, err, "%s/training.state", path),
        .weights_path = arena_format(memory, err, "%s/model.safetensors", path),
        .metrics_path = arena_format(memory, err, "%s/metrics.jsonl", path),
        .lock = -1,
    };
    if (!f->state_path || !f->weights_path || !f->metrics_path || !make_folders(path, err))
        return false;
    if ((f->lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return FAIL_ERRNO(err, path);
    if (flock(f->lock, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK
                   ? FAIL(err, ERROR_IO, "%s: another process is training there", path)
                   : FAIL_ERRNO(err, path);
    return tidy(f, err);
}

void run_folder_close(run_folder *f)
{
    if (f->path && f->lock >= 0)
        close(f->lock);
}

static bool write_epoch(buffer *out, const run_state *s, size_t epoch, error *err)
{
    const epoch_record *r = &s->epochs.items[epoch];
    const struct {
        const char *key;
        double value;
    } figures[] = {
        {"loss", r->loss},
        {"validation_loss", r->validation_loss},
        {"validation_accuracy", r->validation_accuracy},
        {"validation_robust_accuracy", r->validation_robust_accuracy},
        {"test_accuracy", r->test_accuracy},
        {"samples_per_second", r->samples_per_second},
    };
    bool ok = buffer_format(out, err, "{\"epoch\": %zu", epoch + 1);
    for (size_t i = 0; ok && i < COUNT_OF(figures); i++)
        ok = buffer_format(out, err, ", \"%s\": ", figures[i].key) &&
             json_write_double(out, figures[i].value, err);
    if (ok && s->attacks) {
        const attack_tally *t = &s->attacks[epoch];
        ok = buffer_format(out, err,
                           ", \"attacked\": %.0f, \"attacks_succeeded\": %.0f, "
                           "\"attacks_out_of_queries\": %.0f",
                           t->attacked, t->succeeded, t->out_of_queries);
    }
    return ok && buffer_format(out, err, ", \"stuck\": %s, \"kept\": %s}\n",
                               r->stuck ? "true" : "false", r->kept ? "true" : "false");
}

bool run_folder_save_metrics(const run_folder *f, const run_state *s, error *err)
{
    buffer text = {};
    bool ok = true;
    for (size_t i = 0; ok && i < s->epochs.count; i++)
        ok = write_epoch(&text, s, i, err);
    ok = ok && file_write(f->metrics_path, buffer_str(&text), err);
    array_free(&text);
    return ok;
}
