#include <omp.h>

#include "api/handles.h"
#include "base/utf8.h"
#include "io/hub_cache.h"
#include "text/tokenizer.h"

/* Fewer texts than this are not worth waking a thread for. */
enum { TEXTS_PER_TASK = 16 };

/* A buckler_tokenizer is a tokenizer under its public name. */
buckler_status buckler_tokenizer_open(const char *name, buckler_tokenizer **out, buckler_error *err)
{
    error cause;
    buffer folder = {};
    tokenizer *t = nullptr;
    const bool ok =
        hub_locate(name, false, &folder, &cause) && tokenizer_open(folder.items, &t, &cause);
    array_free(&folder);
    *out = (buckler_tokenizer *)t;
    return status_of(ok, &cause, err);
}

void buckler_tokenizer_close(buckler_tokenizer *handle)
{
    tokenizer_close((tokenizer *)handle);
}

static bool encode(const tokenizer *t, str text, buckler_partners partners, size_t index,
                   id_array *ids, buckler_tokens *tokens, error *err)
{
    const size_t most = tokenizer_describe(t)->max_tokens;
    if (!partners.texts)
        return tokenizer_encode(t, text, most, ids, &tokens->truncated, err);
    const str other = str_of_text(partners.texts[index]);
    return text_check(other, err) &&
           tokenizer_encode_pair(t, partners.come_first ? other : text,
                                 partners.come_first ? text : other, most, ids, &tokens->typed,
                                 &tokens->truncated, err);
}

static bool tokenize(const tokenizer *t, str text, buckler_partners partners, size_t index,
                     buckler_tokens *tokens, error *err)
{
    id_array ids = {};
    *tokens = (buckler_tokens){};
    const bool ok = text_check(text, err) && encode(t, text, partners, index, &ids, tokens, err);
    /* The last word may have run far past the cut. */
    int32_t *trimmed = ok ? reallocarray(ids.items, ids.count, sizeof *trimmed) : nullptr;
    tokens->ids = trimmed ? trimmed : ids.items;
    tokens->count = ids.count;
    return ok;
}

static int team_size(int threads, size_t count)
{
    return count <= TEXTS_PER_TASK ? 1 : threads ?: omp_get_max_threads();
}

buckler_status buckler_tokenize_pairs(const buckler_tokenizer *handle, const buckler_text *texts,
                                      buckler_partners partners, size_t count,
                                      const buckler_options *options, buckler_tokens *tokens,
                                      buckler_error *err)
{
    error cause;
    const int threads = options_or_defaults(options).threads;
    if (!check_threads(threads, &cause))
        return status_of(false, &cause, err);
    size_t first_failure = count;

#pragma omp parallel for num_threads(team_size(threads, count)) schedule(dynamic, TEXTS_PER_TASK)
    for (size_t i = 0; i < count; i++) {
        error own;
        if (tokenize((const tokenizer *)handle, str_of_text(texts[i]), partners, i, &tokens[i],
                     &own))
            continue;
#pragma omp critical(tokenize_failure)
        if (i < first_failure) {
            first_failure = i;
            cause = own;
        }
    }
    if (first_failure == count)
        return BUCKLER_OK;
    buckler_tokens_release(tokens, count);
    error_locate(&cause, "text %zu", first_failure + 1);
    return status_of(false, &cause, err);
}

buckler_status buckler_tokenize(const buckler_tokenizer *handle, const buckler_text *texts,
                                size_t count, const buckler_options *options,
                                buckler_tokens *tokens, buckler_error *err)
{
    return buckler_tokenize_pairs(handle, texts, (buckler_partners){}, count, options, tokens, err);
}

void buckler_tokens_release(buckler_tokens *tokens, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(tokens[i].ids);
        tokens[i] = (buckler_tokens){};
    }
}
