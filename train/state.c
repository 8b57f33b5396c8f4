#include "train/state.h"

#include "io/file.h"
#include "io/safetensors.h"

run_position run_start(uint64_t identity)
{
    return (run_position){STATE_FORMAT, .identity = {(double)(identity >> 32), (uint32_t)identity}};
}

static stored_tensor matrix(const char *name, dtype type, const void *data, size_t rows,
                            size_t row_bytes)
{
    const size_t columns = row_bytes / dtype_size(type);
    return (stored_tensor){name, nullptr, type, 2, {rows, columns}, {columns, 1}, data ? data : ""};
}

/* Views of what the file holds, in its order. */
static bool list_tensors(const run_state *s, stored_array *tensors, error *err)
{
    const optimizer *o = s->optimizer;
    bool ok = array_push(tensors, matrix("position", DTYPE_F64, &s->at, 1, sizeof s->at), err) &&
              array_push(tensors,
                         matrix("epochs", DTYPE_F64, s->epochs.items, s->epochs.count,
                                sizeof(epoch_record)),
                         err);
    if (s->attacks)
        ok = ok && array_push(tensors,
                              matrix("attacks", DTYPE_F64, s->attacks, s->planned_epochs,
                                     sizeof *s->attacks),
                              err);
    if (!state_has_weights(s))
        return ok;
    ok = ok && array_push(tensors,
                          matrix("moments", DTYPE_F32, o->moments, o->moment_count,
                                 o->size * sizeof(float)),
                          err);
    for (size_t i = 0; ok && i < s->parameters->all.count; i++)
        ok = array_push(tensors, s->parameters->all.items[i]->view, err);
    return ok;
}

bool state_save(const run_state *s, const char *path, error *err)
{
    stored_array tensors = {};
    const bool ok = list_tensors(s, &tensors, err) &&
                    safetensors_write(path, tensors.items, tensors.count, err);
    array_free(&tensors);
    return ok;
}

static const stored_tensor *find(const stored_array *tensors, const char *name)
{
    for (size_t i = 0; i < tensors->count; i++)
        if (strcmp(tensors->items[i].name, name) == 0)
            return &tensors->items[i];
    return nullptr;
}

/* Copies the stored tensor of the same name into what `view` shows. */
static bool restore(const stored_array *stored, stored_tensor view, error *err)
{
    const stored_tensor *t = find(stored, view.name);
    const size_t rows = stored_height(&view),
                 row_bytes = stored_width(&view) * dtype_size(view.type);
    if (!t || t->type != view.type || stored_height(t) != rows ||
        stored_width(t) != stored_width(&view))
        return FAIL(err, ERROR_FORMAT, "%s is missing or has the wrong shape", view.name);
    if (rows > 0) {
        memcpy((char *)view.data, t->data, rows * row_bytes);
        stored_release(t, 0, rows);
    }
    return true;
}

static bool is_same_run(const run_position *a, const run_position *b)
{
    return a->identity[0] == b->identity[0] && a->identity[1] == b->identity[1];
}

static bool restore_position(run_state *s, const stored_array *stored, error *err)
{
    const run_position fresh = s->at;
    const stored_tensor *position = find(stored, "position"), *epochs = find(stored, "epochs");
    double format = 0;
    if (position && position->type == DTYPE_F64 &&
        stored_height(position) * stored_width(position) > 0)
        memcpy(&format, position->data, sizeof format);
    if (format > STATE_FORMAT)
        return FAIL(err, ERROR_UNSUPPORTED, "a later Buckler wrote it, in format %g", format);
    if (!restore(stored, matrix("position", DTYPE_F64, &s->at, 1, sizeof s->at), err))
        return false;
    if (!is_same_run(&s->at, &fresh))
        return FAIL(
            err, ERROR_USAGE,
            "it belongs to a run with another model, data or settings: choose another --output");

    const size_t count = epochs && stored_width(epochs) > 0 ? stored_height(epochs) : 0;
    if (!(s->at.steps >= 0 && s->at.steps <= (double)s->optimizer->total_steps) ||
        (double)count > s->at.steps)
        return FAIL(err, ERROR_FORMAT, "its position is damaged");
    if (!array_reserve(&s->epochs, count, err))
        return false;
    s->epochs.count = count;
    return true;
}

bool state_load(run_state *s, const char *path, error *err)
{
    str file;
    if (!file_map(path, &file, err))
        return false;
    arena memory = {};
    stored_array stored = {}, wanted = {};
    bool ok = (is_safetensors(file) || FAIL(err, ERROR_FORMAT, "not a training state")) &&
              safetensors_read(file, &memory, &stored, err) && restore_position(s, &stored, err) &&
              list_tensors(s, &wanted, err);
    for (size_t i = 0; ok && i < wanted.count; i++)
        ok = restore(&stored, wanted.items[i], err);
    array_free(&stored);
    array_free(&wanted);
    arena_free(&memory);
    file_unmap(&file);
    return ok || FAIL_AT(err, "%s", path);
}

bool state_share(run_state *s, team *t, error *err)
{
    const run_position own = s->at;
    size_t epochs = s->epochs.count;
    team_broadcast(t, &s->at, sizeof s->at);
    team_broadcast(t, &epochs, sizeof epochs);
    if (!is_same_run(&s->at, &own))
        return FAIL(err, ERROR_INPUT, "its model, data or settings are not those of rank 0");
    if (!array_reserve(&s->epochs, epochs - s->epochs.count, err))
        return false;
    s->epochs.count = epochs;

    stored_array tensors = {};
    const bool ok = list_tensors(s, &tensors, err);
    for (size_t i = 0; ok && i < tensors.count; i++) {
        const stored_tensor *view = &tensors.items[i];
        team_broadcast(t, (char *)view->data, stored_bytes(view));
    }
    array_free(&tensors);
    return ok && team_check(t, err);
}
