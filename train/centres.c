#include "train/centres.h"

#include "io/file.h"
#include "io/json.h"
#include "io/safetensors.h"
#include "models/class_order.h"

static const char *centres_path(const char *folder, arena *memory, error *err)
{
    return arena_format(memory, err, "%s/training.centres", folder);
}

bool centres_save(const loss *l, const char *folder, error *err)
{
    if (!l->centres)
        return true;
    arena memory = {};
    const char *path = centres_path(folder, &memory, err);
    const bool ok = path && safetensors_write(path, &l->centres->view, 1, err);
    arena_free(&memory);
    return ok;
}

/* Sets *fits, and loads only then. */
static bool load(parameter *centres, const char *path, arena *memory, bool *fits, error *err)
{
    str file;
    if (!file_map(path, &file, err))
        return false;
    stored_array stored = {};
    const bool ok = (is_safetensors(file) || FAIL(err, ERROR_FORMAT, "not a file of centres")) &&
                    safetensors_read(file, memory, &stored, err);
    const stored_tensor *t = stored.items;
    *fits = ok && stored.count == 1 && t->type == DTYPE_F32 && t->rank == 2 &&
            t->shape[0] == centres->view.shape[0] && t->shape[1] == centres->view.shape[1];
    if (*fits)
        parameter_load(centres, t);
    array_free(&stored);
    file_unmap(&file);
    return ok || FAIL_AT(err, "%s", path);
}

bool centres_inherit(const loss *l, const trainable *model, const char *folder, error *err)
{
    arena memory = {};
    const char *path = centres_path(folder, &memory, err);
    bool fits = false;
    const bool ok =
        path && (!l->centres || !is_file(path) || load(l->centres, path, &memory, &fits, err));
    if (fits)
        swap_class_rows(model->class_swaps,
                        (tensor){l->centres->values, model->outputs, model->feature_width});
    arena_free(&memory);
    return ok;
}

static bool read_record(const char *folder, arena *memory, loss *out, error *err)
{
    const char *path = arena_format(memory, err, "%s/training.json", folder);
    const json *root = path ? json_load(memory, path, err) : nullptr;
    if (!root)
        return false;
    for (loss_kind kind = 0; kind < LOSS_COUNT; kind++)
        if (strcmp(json_string(json_get(root, "loss"), ""), loss_names[kind]) == 0)
            out->kind = kind;
    out->margin = (float)json_number(json_get(root, "margin"), -1);
    out->center_weight = (float)json_number(json_get(root, "center_weight"), -1);
    return (loss_has_centres(out->kind) && out->margin >= 0 && out->center_weight >= 0) ||
           FAIL(err, ERROR_FORMAT, "%s: expected the loss that training.centres belongs to", path);
}

bool centres_recall_loss(const trainable *model, const char *folder, loss *out, error *err)
{
    *out = (loss){.kind = LOSS_CE};
    arena memory = {};
    const char *path = centres_path(folder, &memory, err);
    bool ok = path, fits;
    if (ok && is_file(path))
        ok = read_record(folder, &memory, out, err) &&
             loss_prepare(out, model, model->parameters, &(rng){}, err) &&
             load(out->centres, path, &memory, &fits, err) &&
             (fits || FAIL(err, ERROR_FORMAT, "%s: expected one fp32 tensor of [%zu, %zu]", path,
                           model->outputs, model->feature_width));
    arena_free(&memory);
    return ok;
}
