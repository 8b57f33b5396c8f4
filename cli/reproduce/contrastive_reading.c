/* From the files of the finished steps to which rows each model got right. */
#include "cli/reproduce/contrastive.h"
#include "io/file.h"
#include "io/json.h"

/* One step's file, on its way into `correct`. */
typedef struct {
    const char *path;
    str rest;
    arena scratch;
    bool *correct;
} result_file;

/* Of a gradient attack: one line. */
static bool read_fates(result_file *f, setting *x, size_t seed, error *err)
{
    const json *line = json_take_line(&f->rest, f->path, &f->scratch, err);
    const json *fates = json_get(line, "fates");
    if (!line)
        return false;
    if (!json_is(fates, JSON_ARRAY) || fates->count != x->rows)
        return FAIL(err, ERROR_FORMAT, "%s: expected the fates of %zu rows", f->path, x->rows);
    for (size_t i = 0; i < x->rows; i++) {
        const char *name = json_string(json_at(fates, i), "");
        const bool is_flat = strcmp(name, "zero_gradient") == 0;
        f->correct[i] = is_flat || strcmp(name, "robust") == 0;
        x->flat_rows[seed] += is_flat;
    }
    return true;
}

/* Of predict, or of an attack on texts: a line for each row. */
static bool read_answers(result_file *f, const int *labels, size_t rows, error *err)
{
    for (size_t i = 0; i < rows; i++, arena_reset(&f->scratch)) {
        const json *line = json_take_line(&f->rest, f->path, &f->scratch, err);
        const int64_t answer =
            json_integer(json_get(line, "perturbed_output") ?: json_get(line, "label"), -1);
        if (answer < 0)
            return line && FAIL(err, ERROR_FORMAT, "%s: line %zu has no answer", f->path, i + 1);
        f->correct[i] = answer == labels[i];
    }
    return true;
}

static bool read_step(const data_set *d, setting *x, size_t seed, arena *memory, error *err)
{
    result_file f = {x->steps[seed]->path, .correct = arena_alloc(memory, x->rows, 1, err)};
    str contents;
    if (!f.correct || !file_map(f.path, &contents, err))
        return false;
    f.rest = contents;
    const bool ok = d->is_table && x->probe.attack != ATTACK_NONE
                        ? read_fates(&f, x, seed, err)
                        : read_answers(&f, d->labels, x->rows, err);
    x->correct[seed] = f.correct;
    arena_free(&f.scratch);
    file_unmap(&contents);
    if (ok)
        return true;
    const error cause = *err;
    return FAIL(err, cause.kind, "%s; delete the file to have it made again", cause.message);
}

/* It waits for all its attacks, so that every training is held to the same ones. */
static bool find_worst(const data_set *d, setting *worst, size_t seed, arena *memory, error *err)
{
    bool *correct = arena_alloc(memory, worst->rows, sizeof *correct, err);
    if (!correct)
        return false;
    memset(correct, true, worst->rows);
    for (const setting *x = d->settings; x < d->settings + d->setting_count; x++) {
        if (x == worst || !same_training(x->training, worst->training) ||
            (x->probe.attack != ATTACK_NONE && x->probe.strength != worst->probe.strength))
            continue;
        if (!x->correct[seed])
            return true;
        for (size_t i = 0; i < worst->rows; i++)
            correct[i] &= x->correct[seed][i];
    }
    worst->correct[seed] = correct;
    return true;
}

bool read_results(data_set *d, arena *memory, error *err)
{
    bool ok = true;
    for (size_t seed = 0; d->labels && seed < d->seeds; seed++) {
        for (setting *x = d->settings; ok && x < d->settings + d->setting_count; x++)
            if (x->steps[seed] && x->steps[seed]->state == STEP_DONE)
                ok = read_step(d, x, seed, memory, err);
        for (setting *x = d->settings; ok && x < d->settings + d->setting_count; x++)
            if (x->probe.attack == ATTACK_WORST)
                ok = find_worst(d, x, seed, memory, err);
    }
    return ok;
}
