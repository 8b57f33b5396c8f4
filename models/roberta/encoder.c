#include "models/roberta/encoder.h"

#include <xxhash.h>

#include "base/numbers.h"
#include "io/file.h"
#include "io/hub_cache.h"

/* Sentence-transformers models are trained on less than their tables allow. */
static bool apply_sentence_limit(encoder *e, const char *folder, error *err)
{
    const char *path = arena_format(&e->memory, err, "%s/sentence_bert_config.json", folder);
    if (!path || !is_file(path))
        return path;
    const json *root = json_load(&e->memory, path, err);
    const int64_t limit = json_integer(json_get(root, "max_seq_length"), 0);
    if (limit > 2)
        e->max_tokens = min_size(e->max_tokens, (size_t)limit);
    return root;
}

static bool load(encoder *e, const char *folder, const encoder_choices *choices, error *err)
{
    const head_kind head = choices->head;
    if (!encoder_config_load(folder, &e->memory, &e->config, err) ||
        !checkpoint_open(folder, &e->checkpoint, err) || !encoder_bind(e, choices, err) ||
        !tokenizer_open(folder, &e->tokenizer, err))
        return false;

    const tokenizer_info *tokens = tokenizer_describe(e->tokenizer);
    if (head == HEAD_MASKED_LM && tokens->mask_id < 0)
        return FAIL(err, ERROR_FORMAT, "%s: the tokenizer has no mask token", folder);
    if (head == HEAD_MASKED_LM && !encoder_check_ids(e, &tokens->mask_id, 1, err))
        return false;
    e->max_tokens = min_size(tokens->max_tokens, e->config.positions - e->config.first_position);
    return head != HEAD_SENTENCE || apply_sentence_limit(e, folder, err);
}

bool encoder_open(const char *name, const encoder_choices *choices, encoder **out, error *err)
{
    *out = nullptr;
    encoder *e = malloc(sizeof *e);
    if (!e)
        return FAIL_MEMORY(err);
    *e = (encoder){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!runtime_init(&e->runtime, choices->isa, choices->threads, err) ||
        !hub_locate(name, true, &e->folder, err) || !load(e, e->folder.items, choices, err)) {
        encoder_close(e);
        return false;
    }
    *out = e;
    return true;
}

void encoder_close(encoder *e)
{
    if (!e)
        return;
    array_free(&e->weights.linears);
    array_free(&e->folder);
    runtime_free(&e->runtime);
    tokenizer_close(e->tokenizer);
    checkpoint_close(e->checkpoint);
    arena_free(&e->memory);
    free(e);
}

bool encoder_prepare(encoder *e, precision p, error *err)
{
    pthread_mutex_lock(&e->lock);
    if (!e->packed[p])
        e->packed[p] = linear_prepare(&e->weights.linears, &e->runtime, p, &e->memory, err);
    const bool ok = e->packed[p];
    pthread_mutex_unlock(&e->lock);
    return ok;
}

bool encoder_check_ids(const encoder *e, const int32_t *ids, size_t count, error *err)
{
    const stored_tensor *words = e->weights.words.table;
    if (count == 0)
        return FAIL(err, ERROR_INPUT, "a text has no tokens, not even a start token");
    for (size_t i = 0; i < count; i++)
        if ((size_t)ids[i] >= words->shape[0])
            return FAIL(err, ERROR_FORMAT, "%s: the tokenizer gives id %d, but %s has %zu rows",
                        checkpoint_path(e->checkpoint), ids[i], words->name, words->shape[0]);
    return true;
}

/* Guard files store this: what goes into it, and the values of `activation`, must not change. */
bool encoder_fingerprint(encoder *e, uint64_t *hash, error *err)
{
    const encoder_config *c = &e->config;
    uint32_t epsilon;
    memcpy(&epsilon, &c->epsilon, sizeof epsilon);
    pthread_mutex_lock(&e->lock);
    e->hashed =
        e->hashed || checkpoint_hash(e->checkpoint, e->runtime.threads, &e->weights_hash, err);
    const bool ok = e->hashed;
    const uint64_t parts[] = {e->weights_hash, tokenizer_describe(e->tokenizer)->hash,
                              e->max_tokens,   c->heads,
                              c->layers,       c->first_position,
                              c->act,          epsilon,
                              c->multi_label};
    pthread_mutex_unlock(&e->lock);
    *hash = XXH3_64bits(parts, sizeof parts);
    return ok;
}
