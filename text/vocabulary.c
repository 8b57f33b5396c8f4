#include "text/vocabulary.h"

#include "base/numbers.h"
#include "base/utf8.h"

bool token_check(str token, error *err)
{
    if (token.size > TOKEN_MAX_BYTES)
        return FAIL(err, ERROR_FORMAT, "a token has %zu bytes, expected at most %d", token.size,
                    TOKEN_MAX_BYTES);
    return text_check(token, err) || FAIL(err, ERROR_FORMAT, "a token is not UTF-8");
}

bool vocabulary_reserve(vocabulary *v, size_t count, error *err)
{
    count = min_size(count, VOCABULARY_MAX_TOKENS);
    return array_reserve(&v->tokens, count, err) && map_reserve(&v->ids, count, err);
}

bool vocabulary_put(vocabulary *v, str token, int64_t id, error *err)
{
    if (!token_check(token, err))
        return false;
    if (id < 0 || id >= VOCABULARY_MAX_TOKENS)
        return FAIL(err, ERROR_FORMAT, "the id of \"%.*s\" is not a whole number from 0 to %d",
                    STR_ARGS(token), VOCABULARY_MAX_TOKENS - 1);
    while (v->tokens.count <= (size_t)id)
        if (!array_push(&v->tokens, (str){}, err))
            return false;

    str *slot = &v->tokens.items[id];
    if (slot->data)
        return FAIL(err, ERROR_FORMAT, "\"%.*s\" and \"%.*s\" both have the id %d", STR_ARGS(*slot),
                    STR_ARGS(token), (int)id);
    v->longest = max_size(v->longest, token.size);
    *slot = (str){arena_copy(&v->memory, token, err), token.size};
    return slot->data && map_put(&v->ids, *slot, (int32_t)id, err);
}

bool vocabulary_append(vocabulary *v, str token, error *err)
{
    return vocabulary_put(v, token, (int64_t)v->tokens.count, err);
}

void vocabulary_free(vocabulary *v)
{
    arena_free(&v->memory);
    array_free(&v->tokens);
    map_free(&v->ids);
}
