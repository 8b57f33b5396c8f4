#include "cli/models.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/flags.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "models/table_encoding.h"
#include "net/remote_address.h"

static buckler_precision precision_of(const options *o, const flag *f)
{
    const char *name = option_text(o, f) ?: "mixed";
    return strcmp(name, "fp32") == 0   ? BUCKLER_PRECISION_FP32
           : strcmp(name, "bf16") == 0 ? BUCKLER_PRECISION_BF16
           : strcmp(name, "int8") == 0 ? BUCKLER_PRECISION_INT8
                                       : BUCKLER_PRECISION_DEFAULT;
}

buckler_options runtime_options(const options *o)
{
    return (buckler_options){
        .threads = (int)option_integer(o, &flag_threads),
        .isa = option_text(o, &flag_isa),
        .precision = precision_of(o, &flag_precision),
        .label = option_text(o, &flag_label),
    };
}

bool read_detector_choice(const options *o, const char *method, detector_choice *out, error *err)
{
    out->options = (buckler_detector_options){
        .method = method,
        .fills = option_integer(o, &flag_fills),
        .mask_rate = option_number(o, &flag_mask_rate),
        .seed = option_integer(o, &flag_seed),
        .guard = option_text(o, &flag_guard),
        .has_threshold = option_given(o, &flag_threshold),
        .threshold = option_number(o, &flag_threshold),
    };
    if (option_given(o, &flag_mask_rate) && out->options.mask_rate == 0)
        return FAIL(err, ERROR_USAGE, "--mask-rate is 0, expected more than 0 and at most 1");
    buckler_error cause;
    return succeeded(buckler_detector_options_check(&out->options, &out->method, &cause), &cause,
                     err);
}

bool download_model(const char *name, bool with_weights, error *err)
{
    progress bytes = progress_start(nullptr);
    const buckler_progress callback = progress_callback(&bytes);
    buckler_error cause;
    const buckler_status status = buckler_download(name, with_weights, &callback, &cause);
    status_clear();
    return succeeded(status, &cause, err);
}

bool download_uncached(const char *name, bool with_weights, error *err)
{
    note("%s is neither a folder nor in the cache: downloading it", name);
    return download_model(name, with_weights, err);
}

static buckler_status open_cached(models *m, model_role role, const char *name,
                                  const buckler_options *runtime, buckler_error *cause)
{
    if (role == MODEL_TOKENIZER)
        return buckler_tokenizer_open(name, &m->tokenizer, cause);
    if (role == MODEL_VICTIM)
        return buckler_victim_open(name, runtime, &m->victim, cause);
    if (role == MODEL_MLM)
        return buckler_mlm_open(name, runtime, &m->mlm, cause);
    return buckler_embedder_open(name, runtime, &m->embedder, cause);
}

bool open_model(models *m, model_role role, const char *name, const buckler_options *runtime,
                error *err)
{
    if (is_address(name))
        return FAIL(err, ERROR_USAGE,
                    "%s is an address, but this model has to be a folder or a Hugging Face name",
                    name);
    buckler_error cause;
    buckler_status status = open_cached(m, role, name, runtime, &cause);
    if (status == BUCKLER_ERROR_NOT_CACHED) {
        if (!download_uncached(name, role != MODEL_TOKENIZER, err))
            return false;
        status = open_cached(m, role, name, runtime, &cause);
    }
    return succeeded(status, &cause, err);
}

/* Short pauses are a busy server's daily life. */
static void announce_retry(void *, const char *why, double seconds)
{
    if (seconds >= 2)
        warning("%s; trying again in %.0f seconds", why, seconds);
}

bool open_victim(models *m, const options *o, const flag *f, const buckler_options *runtime,
                 error *err)
{
    const char *address = option_address(o, f);
    if (!address)
        return open_model(m, MODEL_VICTIM, option_text(o, f), runtime, err);
    const buckler_connection connection = {.on_retry = announce_retry};
    buckler_error cause;
    return succeeded(buckler_victim_connect(address, &connection, runtime, &m->victim, &cause),
                     &cause, err);
}

bool require_text_victim(const options *o, error *err)
{
    const char *name = option_nth(o, &flag_victim, 0);
    arena memory = {};
    table_encoding stored = {};
    const bool ok = !name || table_encoding_load(&stored, name, &memory, err);
    arena_free(&memory);
    return ok && (stored.names.count == 0 ||
                  FAIL(err, ERROR_USAGE, "%s reads a table's rows, but %s needs a victim of text",
                       name, o->command->name));
}

bool open_models_for(models *m, const options *o, const buckler_method *method,
                     buckler_options runtime, error *err)
{
    if (!m->victim &&
        !(require_text_victim(o, err) && open_victim(m, o, &flag_victim, &runtime, err)))
        return false;
    runtime.precision = precision_of(o, &flag_mlm_precision) ?: runtime.precision;
    return m->mlm || !method->needs_mlm ||
           open_model(m, MODEL_MLM, option_text(o, &flag_mlm), &runtime, err);
}

bool open_cache(models *m, const options *o, error *err)
{
    buckler_error cause;
    return succeeded(buckler_cache_open(option_text(o, &flag_answer_cache), &m->cache, &cause),
                     &cause, err);
}

bool choose_detector(models *m, buckler_detector_options choice, error *err)
{
    buckler_detector_close(m->detector);
    m->detector = nullptr;
    choice.cache = m->cache;
    buckler_error cause;
    return succeeded(buckler_detector_open(m->victim, m->mlm, &choice, &m->detector, &cause),
                     &cause, err);
}

static bool check_masking(const options *o, const buckler_method *method, error *err)
{
    const flag *idle =
        option_given(o, &flag_mask_rate) && !method->probes_words ? &flag_mask_rate
        : option_given(o, &flag_fills) && !(method->probes_words && method->needs_mlm) ? &flag_fills
                                                                                       : nullptr;
    return !idle || FAIL(err, ERROR_USAGE, "--%s is not for %s, but for --detector mlmd",
                         idle->name, method->name);
}

bool open_detector(models *m, const options *o, error *err)
{
    detector_choice choice;
    return read_detector_choice(o, option_text(o, &flag_detector), &choice, err) &&
           check_masking(o, choice.method, err) &&
           open_models_for(m, o, choice.method, runtime_options(o), err) &&
           choose_detector(m, choice.options, err);
}

bool open_guard(models *m, const options *o, error *err)
{
    if (!open_detector(m, o, err))
        return false;
    const buckler_detector_info *detector = buckler_detector_describe(m->detector);
    if (detector->has_threshold && !detector->has_guard && strcmp(detector->method, "fast") == 0)
        note("without a guard for these models and precisions, fast is much weaker, and a guard's "
             "threshold does not fit its scores");
    if (!detector->has_threshold)
        note("these models have no threshold, so there are scores but no verdicts: run 'buckler "
             "calibrate --input CLEAN_TEXTS --output FILE' on them, then add --guard FILE");
    return true;
}

void models_close(models *m)
{
    buckler_detector_close(m->detector);
    buckler_cache_close(m->cache);
    buckler_embedder_close(m->embedder);
    buckler_mlm_close(m->mlm);
    buckler_victim_close(m->victim);
    buckler_tokenizer_close(m->tokenizer);
    *m = (models){};
}

static void put_option(page *p, const options *o, const flag *f)
{
    if (f->repeatable) {
        put_open(p, f->name, '[');
        for (size_t i = 0; option_nth(o, f, i); i++)
            put_string(p, nullptr, option_nth(o, f, i));
        put_close(p, ']');
    } else if (f->kind == FLAG_SWITCH) {
        put_bool(p, f->name, true);
    } else if (f->kind == FLAG_INTEGER) {
        put_integer(p, f->name, option_integer(o, f));
    } else if (f->kind == FLAG_NUMBER) {
        put_number(p, f->name, option_number(o, f));
    } else {
        put_string(p, f->name, option_text(o, f));
    }
}

void put_hash(page *p, const char *key, uint64_t hash)
{
    char digits[17];
    snprintf(digits, sizeof digits, "%016" PRIx64, hash);
    put_string(p, key, digits);
}

static void put_fingerprints(page *p, const models *m)
{
    uint64_t hash;
    buckler_error cause;
    error *err = &p->failure;
    if (m->tokenizer)
        put_hash(p, "tokenizer_fingerprint", buckler_tokenizer_fingerprint(m->tokenizer));
    if (m->victim && succeeded(buckler_victim_fingerprint(m->victim, &hash, &cause), &cause, err))
        put_hash(p, "victim_fingerprint", hash);
    if (m->mlm && succeeded(buckler_mlm_fingerprint(m->mlm, &hash, &cause), &cause, err))
        put_hash(p, "mlm_fingerprint", hash);
    if (m->embedder &&
        succeeded(buckler_embedder_fingerprint(m->embedder, &hash, &cause), &cause, err))
        put_hash(p, "embedder_fingerprint", hash);
}

void put_run(page *p, const options *o, const models *m)
{
    put_open(p, "run", '{');
    put_string(p, "version", BUCKLER_VERSION);
    put_string(p, "command", o->command->name);
    put_open(p, "options", '{');
    for (size_t i = 0; i < o->known.count; i++)
        if (option_text(o, o->known.items[i]))
            put_option(p, o, o->known.items[i]);
    put_close(p, '}');
    put_integer(p, "seed", option_integer(o, &flag_seed));
    put_fingerprints(p, m);
    if (m->detector) {
        const buckler_detector_info *info = buckler_detector_describe(m->detector);
        put_string(p, "detector", info->method);
        put_string(p, "precision", info->precision);
        put_string(p, "isa", info->isa);
    }
    put_close(p, '}');
}
