/* Encoding, from the outside in: windows, added tokens, normalization, words, the model. Each step
 * stops once there are more ids than are wanted. */
#include "base/numbers.h"
#include "text/characters.h"
#include "text/pretokenizer.h"
#include "text/tokenizer_parts.h"
#include "text/wordpiece.h"

/* A text is read in windows that end just before a space, where a cut changes no id. Only a run of
 * LONGEST_RUN bytes without such a place is cut where it stands, which bounds time and memory. */
enum { WINDOW = 1 << 10, LONGEST_RUN = 256 << 10 };

typedef struct {
    const tokenizer *t;
    id_array *ids;
    size_t first_id;     /* the index of the start token */
    size_t room;         /* for ids before the end token */
    bool with_special;   /* special tokens match in the text */
    bool window_was_cut; /* what comes next continues a run, so it gets no prefix space */
    bool in_long_word;   /* and that run is a word to which WordPiece has given its one id */
    normalizer_scratch normalized;
    buffer prefixed;
    arena scratch; /* for one word */
    error *err;
} encoder;

static bool is_full(const encoder *e)
{
    return e->ids->count - e->first_id > e->room;
}

/* Makes *text start with `prefix`, where the tokenizer asks for that. */
static bool ensure_prefix(encoder *e, str *text, const char *prefix)
{
    if (!e->t->prefix_space || e->window_was_cut || str_starts_with(*text, prefix))
        return true;
    e->prefixed.count = 0;
    if (!buffer_append(&e->prefixed, str_of(prefix), e->err) ||
        !buffer_append(&e->prefixed, *text, e->err))
        return false;
    *text = buffer_str(&e->prefixed);
    return true;
}

static bool encode_wordpiece(encoder *e, str text)
{
    for (size_t at = 0; at < text.size && !is_full(e);) {
        const str word = next_bert_word(text, &at);
        const bool is_rest = e->window_was_cut && e->in_long_word && word.data == text.data &&
                             !is_punctuation(character_at(word, 0));
        e->in_long_word = at == text.size && (is_rest || word.size > WORDPIECE_MAX_BYTES);
        if (!is_rest &&
            !wordpiece_encode(&e->t->vocabulary, e->t->unknown_id, word, e->ids, e->err))
            return false;
    }
    return true;
}

static bool encode_bpe(encoder *e, str text)
{
    if (!ensure_prefix(e, &text, " "))
        return false;
    for (size_t at = 0; at < text.size && !is_full(e); arena_reset(&e->scratch)) {
        const str word = next_byte_level_word(text, &at);
        if (!bpe_encode(&e->t->bpe, &e->t->vocabulary, word, &e->scratch, e->ids, e->err))
            return false;
    }
    return true;
}

static bool encode_unigram(encoder *e, str text)
{
    /* Special tokens are pieces too, so the model could find them by itself. */
    const bool *barred = e->with_special ? nullptr : e->t->is_special;
    for (size_t at = 0; !is_full(e); arena_reset(&e->scratch)) {
        str word = next_metaspace_word(text, &at);
        if (word.size == 0)
            break;
        e->window_was_cut &= word.data == text.data;
        if (!ensure_prefix(e, &word, METASPACE) ||
            !unigram_encode(&e->t->unigram, e->t->unknown_id, barred, word, &e->scratch, e->ids,
                            e->err))
            return false;
    }
    return true;
}

typedef bool encode_fn(encoder *e, str text);

/* Appends the added tokens in `text`, and gives what lies between them to `encode_rest`. */
static bool split_at_tokens(encoder *e, str text, const token_matcher *m, encode_fn *encode_rest)
{
    for (size_t at = 0; at < text.size && !is_full(e); e->window_was_cut = false) {
        const token_match match = matcher_find(m, text, at, e->with_special);
        if (match.start > at && !encode_rest(e, str_slice(text, at, match.start)))
            return false;
        if (match.token) {
            e->in_long_word = false;
            if (!array_push(e->ids, match.token->id, e->err))
                return false;
        }
        at = match.end;
    }
    return true;
}

static bool normalize_and_encode(encoder *e, str text)
{
    static encode_fn *const models[] = {
        [MODEL_WORDPIECE] = encode_wordpiece,
        [MODEL_BPE] = encode_bpe,
        [MODEL_UNIGRAM] = encode_unigram,
    };
    return normalize(&e->t->normalizer, &e->normalized, &text, e->err) &&
           split_at_tokens(e, text, &e->t->in_normalized_text, models[e->t->kind]);
}

static bool starts_gap(str text, size_t at)
{
    return text.data[at] == ' ' && !is_whitespace(character_at(text, previous_character(text, at)));
}

/* The size of the first window of `text`. */
static size_t window_size(const tokenizer *t, str text)
{
    const bool cut_rarely = t->in_raw_text.crosses_spaces || t->in_normalized_text.crosses_spaces;
    size_t size = cut_rarely ? LONGEST_RUN : WINDOW;
    for (const size_t most = size + LONGEST_RUN; size < text.size; size++)
        if (starts_gap(text, size) || (size >= most && !is_continuation_byte(text.data[size])))
            return size;
    return text.size;
}

static bool encode_text(encoder *e, str text)
{
    e->window_was_cut = false;
    while (text.size > 0 && !is_full(e)) {
        const size_t size = window_size(e->t, text);
        if (!split_at_tokens(e, str_slice(text, 0, size), &e->t->in_raw_text, normalize_and_encode))
            return false;
        text = str_slice(text, size, text.size);
        e->window_was_cut = true;
    }
    return true;
}

static bool begin(encoder *e, size_t max_tokens)
{
    e->first_id = e->ids->count;
    e->room = max_size(max_tokens, 2) - 1;
    return array_push(e->ids, e->t->start_id, e->err);
}

static bool release(encoder *e, bool ok)
{
    normalizer_scratch_free(&e->normalized);
    array_free(&e->prefixed);
    arena_free(&e->scratch);
    return ok;
}

/* Cuts the ids to length and ends them; or, after a failure, takes them back. */
static bool finish(encoder *e, bool ok)
{
    if (is_full(e))
        e->ids->count = e->first_id + e->room;
    ok = ok && array_push(e->ids, e->t->end_id, e->err);
    if (!ok)
        e->ids->count = e->first_id;
    return release(e, ok);
}

bool tokenizer_encode(const tokenizer *t, str text, size_t max_tokens, id_array *ids,
                      bool *truncated, error *err)
{
    encoder e = {t, ids, .with_special = true, .err = err};
    const bool ok = begin(&e, max_tokens) && encode_text(&e, text);
    *truncated = is_full(&e);
    return finish(&e, ok);
}

bool tokenizer_encode_masked(const tokenizer *t, str before, str after, size_t max_tokens,
                             id_array *ids, size_t *mask_at, error *err)
{
    if (!t->mask)
        return FAIL(err, ERROR_UNSUPPORTED, "the tokenizer has no mask token");
    if (t->mask->rstrip)
        after = str_slice(after, skip_while(after, 0, is_whitespace), after.size);

    encoder e = {t, ids, .err = err};
    const bool ok = begin(&e, max_tokens) && encode_text(&e, without_trailing_whitespace(before)) &&
                    array_push(ids, t->mask->id, err);
    *mask_at = ok && !is_full(&e) ? ids->count - e.first_id - 1 : SIZE_MAX;
    return finish(&e, ok && encode_text(&e, after));
}

bool tokenizer_encode_plain(const tokenizer *t, str text, id_array *ids, error *err)
{
    encoder e = {t, ids, .first_id = ids->count, .room = SIZE_MAX - 1, .err = err};
    return release(&e, encode_text(&e, text));
}

/* Empty for an id that has no token. */
static str token_of(const tokenizer *t, size_t id)
{
    if (id >= t->info.vocabulary_size)
        return str_of("");
    if (id >= t->vocabulary.tokens.count) /* the last added tokens have the ids that follow */
        return t->added.items[t->added.count - (t->info.vocabulary_size - id)].content;
    return t->vocabulary.tokens.items[id].data ? t->vocabulary.tokens.items[id] : str_of("");
}

bool tokenizer_decode(const tokenizer *t, int32_t id, buffer *text, error *err)
{
    const str token = token_of(t, (size_t)id);
    if (t->kind == MODEL_WORDPIECE || token.size == 0)
        return buffer_append(text, token, err);
    return t->kind == MODEL_BPE ? bpe_decode(token, text, err)
                                : unigram_decode(token, t->prefix_space, text, err);
}

const tokenizer_info *tokenizer_describe(const tokenizer *t)
{
    return &t->info;
}
