/* A backend as a victim. It is how libbuckler-net, which sees only buckler.h, makes its own. */
#include "api/handles.h"
#include "base/watch.h"

/* Hands a backend's progress on to the watch of the call that it serves. */
static bool relay(void *counted, const char *, uint64_t done, uint64_t)
{
    uint64_t *so_far = counted;
    if (done > *so_far) {
        watch_count_inputs(done - *so_far);
        *so_far = done;
    }
    return carry_on(&(error){});
}

static bool classify(void *model, precision, const str *inputs, size_t count, float *rows,
                     error *err)
{
    const buckler_backend *b = model;
    arena memory = {};
    const buckler_text *texts = public_texts(inputs, count, &memory, err);
    float *logits = arena_alloc(&memory, count, b->outputs * sizeof *logits, err);
    bool *truncated = arena_zalloc(&memory, count, sizeof *truncated, err);
    uint64_t counted = 0;
    const buckler_progress progress = {relay, &counted};
    buckler_error cause = {""};
    const bool ok =
        texts && logits && truncated &&
        succeeded(b->classify(b->context, texts, count, &progress, logits, truncated, &cause),
                  &cause, err);
    for (size_t i = 0; ok && i < count; i++, rows += b->outputs + 1) {
        memcpy(rows, logits + i * b->outputs, b->outputs * sizeof *rows);
        rows[b->outputs] = truncated[i];
    }
    if (ok && counted < count)
        watch_count_inputs(count - counted);
    arena_free(&memory);
    return ok;
}

static bool fingerprint(void *model, uint64_t *hash, error *)
{
    *hash = ((const buckler_backend *)model)->fingerprint;
    return true;
}

static void release(const buckler_backend *b)
{
    if (b->close)
        b->close(b->context);
}

static void close_backend(void *model)
{
    release(model);
    free(model);
}

static bool check_backend(const buckler_backend *b, error *err)
{
    return (b->name && b->output_names && b->classify && b->outputs >= (b->sigmoid ? 1 : 2)) ||
           FAIL(err, ERROR_USAGE,
                "a backend needs a name, `classify`, and two named outputs or a sigmoid one");
}

static bool adopt(const buckler_backend *b, const buckler_options *options, buckler_victim **out,
                  error *err)
{
    buckler_backend *own = nullptr;
    if (!check_backend(b, err) || !((own = malloc(sizeof *own)) || FAIL_MEMORY(err))) {
        release(b);
        return false;
    }
    *own = *b;
    const classifier c = {
        .model = own,
        .name = b->name,
        .outputs = b->outputs,
        .output_names = b->output_names,
        .sigmoid = b->sigmoid,
        .offers = OFFERS_LOGITS | OFFERS_THREADS | OFFERS_TRUNCATION,
        .mask = b->mask,
        .unknown = b->unknown,
        .classify = classify,
        .fingerprint = fingerprint,
        .close = close_backend,
    };
    return victim_handle_open(&c, c.name, options, out, err);
}

buckler_status buckler_victim_adopt(const buckler_backend *backend, const buckler_options *options,
                                    buckler_victim **out, buckler_error *err)
{
    *out = nullptr;
    error cause;
    return status_of(adopt(backend, options, out, &cause), &cause, err);
}
