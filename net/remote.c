#include "net/remote.h"

#include "api/status.h"
#include "base/numbers.h"
#include "base/utf8.h"
#include "io/json_write.h"

enum {
    REQUEST_BYTES = 128 << 10, /* a request ends at the text that would take it past this */
    REPLY_SCORES = 1 << 16,
    HTTP_TOO_LARGE = 413,
};

/* ---- Asking ---- */

/* Takes as many of the first *count texts as fit, and at least one. */
static bool write_request(request_form form, const buckler_text *texts, size_t *count, buffer *out,
                          error *err)
{
    out->count = 0;
    size_t taken = 0;
    for (; taken < *count && (taken == 0 || out->count + texts[taken].size <= REQUEST_BYTES);
         taken++) {
        const str text =
            form.refuses_empty && texts[taken].size == 0 ? str_of(" ") : str_of_text(texts[taken]);
        if (!buffer_append(out, str_of(taken == 0 ? form.opening : form.between), err) ||
            !json_write_string(out, text, err))
            return false;
    }
    *count = taken;
    return buffer_append(out, str_of(form.closing), err);
}

/* A server may be restarted between two requests, or be one of several behind an address. */
static bool check_stamp(const remote *r, str stamp, error *err)
{
    return !r->stamp || stamp.size == 0 || str_is(stamp, r->stamp) ||
           FAIL(err, ERROR_FORMAT, "the server's model has changed since the first request");
}

static bool read_reply(const remote *r, const json *reply, span texts, const remote_call *call,
                       arena *memory, error *err)
{
    const size_t count = texts.end - texts.start;
    json *wrapper = arena_alloc(memory, 1, sizeof *wrapper, err);
    if (!wrapper)
        return false;
    const json *answers = r->answers_in(reply, count, wrapper);
    if (!json_is(answers, JSON_ARRAY))
        return FAIL(err, ERROR_FORMAT, "the reply holds no list of answers");
    if (answers->count != count)
        return FAIL(err, ERROR_FORMAT, "the reply holds %u answers, expected %zu", answers->count,
                    count);
    for (size_t i = 0; i < count; i++)
        if (!call->read(r, &answers->items[i], texts.start + i, call->context, err))
            return false;
    return true;
}

bool remote_ask(remote *r, const remote_call *call, error *err)
{
    arena scratch = {};
    arena *memory = call->kept ?: &scratch;
    buffer request = {};
    watcher w = {call->progress, r->model.name, 0, call->count};
    size_t batch = r->batch;
    bool ok = true;
    while (ok && w.done < w.total) {
        size_t taken = min_size(batch, w.total - w.done);
        remote_reply reply = {};
        ok = write_request(r->form, call->texts + w.done, &taken, &request, err) &&
             link_post(&r->link, r->url, buffer_str(&request), &w, memory, &reply, err) &&
             check_stamp(r, reply.stamp, err) &&
             read_reply(r, reply.body, (span){w.done, w.done + taken}, call, memory, err);
        if (ok) {
            w.done += taken;
        } else if (reply.status == HTTP_TOO_LARGE && taken > 1) {
            batch = taken / 2;
            ok = true;
        }
        arena_reset(&scratch);
    }
    if (ok && batch < r->batch) /* else one text was too large, which says nothing of batches */
        r->batch = batch;
    array_free(&request);
    arena_free(&scratch);
    return ok;
}

/* ---- As a backend ---- */

static buckler_status classify(void *model, const buckler_text *texts, size_t count,
                               const buckler_progress *progress, float *logits, bool *truncated,
                               buckler_error *err)
{
    remote *r = model;
    remote_rows rows = {logits, truncated};
    const remote_call call = {texts, count, r->read_logits, &rows, .progress = progress};
    error cause;
    return status_of(remote_ask(r, &call, &cause) || FAIL_AT(&cause, "%s", r->model.name), &cause,
                     err);
}

static void close_remote(void *model)
{
    remote *r = model;
    link_close(&r->link);
    map_free(&r->classes);
    arena_free(&r->memory);
    free(r);
}

/* ---- Opening ---- */

bool remote_add_output(remote *r, str name, error *err)
{
    if (name.size == 0 || name.size > LONGEST_REMOTE_NAME || memchr(name.data, '\0', name.size) ||
        !text_check(name, err))
        return FAIL(err, ERROR_FORMAT, "a class has no name of 1 to %d bytes of text",
                    LONGEST_REMOTE_NAME);
    if (r->model.outputs == MOST_REMOTE_CLASSES)
        return FAIL(err, ERROR_UNSUPPORTED, "there are more than %d classes", MOST_REMOTE_CLASSES);
    return (r->names[r->model.outputs++] = arena_copy(&r->memory, name, err));
}

static bool recognise(remote *r, error *err)
{
    const json *model;
    if (!link_look_up(&r->link, "/v1/model", &r->memory, &model, err) ||
        !(json_get(model, "output_names") ? recognise_buckler(r, model, err)
                                          : recognise_hugging_face(r, err)))
        return false;
    r->batch = min_size(r->batch, REPLY_SCORES / r->model.outputs);
    return true;
}

static remote *open_remote(const char *address, buckler_connection settings, error *err)
{
    remote *r = calloc(1, sizeof *r);
    if (!r) {
        (void)FAIL_MEMORY(err);
        return nullptr;
    }
    const bool linked = link_open(&r->link, address, settings, &r->memory, err);
    r->model = (buckler_backend){
        .name = r->link.address.name,
        .output_names = r->names,
        .classify = classify,
        .close = close_remote,
        .context = r,
    };
    if (linked && (recognise(r, err) || FAIL_AT(err, "%s", r->model.name)))
        return r;
    close_remote(r);
    return nullptr;
}

buckler_status buckler_victim_connect(const char *address, const buckler_connection *connection,
                                      const buckler_options *options, buckler_victim **out,
                                      buckler_error *err)
{
    *out = nullptr;
    error cause;
    remote *r = open_remote(address, connection ? *connection : (buckler_connection){}, &cause);
    if (!r)
        return status_of(false, &cause, err);
    buckler_options chosen = options ? *options : (buckler_options){};
    chosen.label = chosen.label ?: r->label;
    return buckler_victim_adopt(&r->model, &chosen, out, err);
}
