/* `buckler serve` as a victim. It describes its model, and gives the very logits. */
#include "base/numbers.h"
#include "net/remote.h"

enum { LARGEST_BATCH = 1024, FINGERPRINT_DIGITS = 16 };

static const json *results_in(const json *reply, size_t, json *)
{
    return json_get(reply, "results");
}

static bool read_result(const remote *r, const json *result, size_t index, void *context,
                        error *err)
{
    const size_t outputs = r->model.outputs;
    const remote_rows *rows = context;
    float *row = rows->logits + index * outputs;
    const json *logits = json_get(result, "logits");
    bool ok = json_is(logits, JSON_ARRAY) && logits->count == outputs;
    for (size_t i = 0; ok && i < outputs; i++) {
        ok = json_is(&logits->items[i], JSON_NUMBER);
        row[i] = (float)json_number(&logits->items[i], 0);
    }
    rows->truncated[index] = json_bool(json_get(result, "truncated"), false);
    return ok || FAIL(err, ERROR_FORMAT, "a result lacks \"logits\" of %zu numbers", outputs);
}

/* The server's fingerprint counts its --label, which the victim will add again. */
static void take_label(remote *r, const json *label_names)
{
    const char *no = json_string(json_at(label_names, 0), "");
    const char *yes = json_string(json_at(label_names, 1), "");
    if (!r->model.sigmoid ||
        (label_names && label_names->count == r->model.outputs && strcmp(no, r->names[0]) == 0))
        return;
    for (size_t i = 0; !r->label && i < r->model.outputs; i++)
        if (strcmp(yes, r->names[i]) == 0) {
            r->label = r->names[i];
            r->model.fingerprint -= i + 1;
        }
}

/* It will stand in for words many times over. */
static bool read_token(const json *model, const char *key, const char **out, error *err)
{
    *out = json_string(json_get(model, key), nullptr);
    return !*out || strlen(*out) <= LONGEST_REMOTE_NAME ||
           FAIL(err, ERROR_FORMAT, "\"%s\" is longer than %d bytes", key, LONGEST_REMOTE_NAME);
}

static bool read_model(remote *r, const json *model, error *err)
{
    const char *digits = json_string(json_get(model, "fingerprint"), "");
    if (strspn(digits, "0123456789abcdef") != FINGERPRINT_DIGITS || digits[FINGERPRINT_DIGITS])
        return FAIL(err, ERROR_FORMAT, "expected a \"fingerprint\" of %d hexadecimal digits",
                    FINGERPRINT_DIGITS);
    r->model.fingerprint = strtoull(digits, nullptr, 16);
    JSON_EACH (name, json_get(model, "output_names"))
        if (!remote_add_output(r, str_of(json_string(name, "")), err))
            return false;
    r->model.sigmoid = json_bool(json_get(model, "sigmoid"), false);
    if (r->model.outputs < (r->model.sigmoid ? 1 : 2))
        return FAIL(err, ERROR_FORMAT, "\"output_names\" are too few for a classifier");
    take_label(r, json_get(model, "label_names"));
    const char *precision = json_string(json_get(model, "precision"), "fp32");
    if (strcmp(precision, "fp32") != 0) /* its answers are not those of the model on disk */
        r->model.fingerprint = ~r->model.fingerprint;

    size_t most;
    if (!(r->stamp = arena_format(&r->memory, err, "%s %s", digits, precision)) ||
        !read_token(model, "mask_token", &r->model.mask, err) ||
        !read_token(model, "unknown_token", &r->model.unknown, err) ||
        !json_size(model, "max_texts", -1, 1, INT32_MAX, &most, err))
        return false;
    r->batch = min_size(most, r->link.settings.batch ?: LARGEST_BATCH);
    return true;
}

bool recognise_buckler(remote *r, const json *model, error *err)
{
    if (r->link.address.classes)
        return FAIL(err, ERROR_USAGE, "this server names its own classes: leave out the #");
    if (json_first(json_get(model, "columns")))
        return FAIL(err, ERROR_UNSUPPORTED, "the server's model reads a table's rows, not texts");
    r->form = (request_form){.opening = "{\"texts\": [", .between = ", ", .closing = "]}"};
    r->answers_in = results_in;
    r->read_logits = read_result;
    return (read_model(r, model, err) || FAIL_AT(err, "/v1/model")) &&
           (r->url = link_route(&r->link, "/v1/predict", &r->memory, err));
}
