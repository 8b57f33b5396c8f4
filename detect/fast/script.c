#include "detect/fast/script.h"

#include <ctype.h>
#include <utf8proc.h>

#include "base/numbers.h"
#include "base/utf8.h"

enum { WINDOW_TOKENS = 128, WINDOWS_AT_ONCE = 256, TOKENS_AT_ONCE = 2400 };

/* ---- Tokenizing ---- */

enum { WORD_BYTES = 64, TOKENS_BETWEEN_WORDS = 6 };

typedef enum { SPACE, MARK, LETTER } character_class;

/* Past ASCII, a symbol may stand in for a letter. */
static character_class class_at(str text, size_t at, size_t *next)
{
    *next = at;
    const int32_t c = utf8_next(text, next);
    return is_whitespace(c) ? SPACE : c < 0x80 && !isalnum(c) ? MARK : LETTER;
}

/* A long word ends where a victim may see one end: at a hyphen, or in a script without spaces. */
static size_t end_of_run(str text, size_t start, character_class kind)
{
    size_t at = start;
    for (size_t next; at < text.size; at = next) {
        const bool is_long = at - start >= WORD_BYTES;
        const bool joins = kind == LETTER && !is_long &&
                           (text.data[at] == '\'' || text.data[at] == '-') && at + 1 < text.size &&
                           class_at(text, at + 1, &next) == LETTER;
        if (!joins && (class_at(text, at, &next) != kind ||
                       (is_long &&
                        utf8proc_category(utf8_next(text, &(size_t){at})) == UTF8PROC_CATEGORY_LO)))
            break;
    }
    return at;
}

static bool has_letter_or_digit(str run)
{
    for (size_t at = 0; at < run.size;)
        if (strchr("LN", *utf8proc_category_string(utf8_next(run, &at))))
            return true;
    return false;
}

static str start_of(str run)
{
    size_t size = 0;
    while (size < min_size(run.size, WORD_BYTES))
        utf8_next(run, &size);
    return str_slice(run, 0, size);
}

bool script_read(script *s, const tokenizer *t, str text, size_t most_tokens, error *err)
{
    buffer piece = {};
    bool ok = true, spaced = true;
    size_t gap_limit = TOKENS_BETWEEN_WORDS; /* for the count of ids */
    while (ok && s->end < text.size && s->ids.count < most_tokens) {
        const size_t at = s->end, first = s->ids.count;
        const character_class kind = class_at(text, at, &s->end);
        const str run = str_slice(text, at, s->end = end_of_run(text, at, kind));
        const bool is_word = kind == LETTER && has_letter_or_digit(run);
        piece.count = 0;
        if (is_word || (kind != SPACE && first < gap_limit))
            ok = buffer_append(&piece, str_of(spaced ? " " : ""), err) &&
                 buffer_append(&piece, start_of(run), err) &&
                 tokenizer_encode_plain(t, buffer_str(&piece), &s->ids, err);
        if (ok && is_word && s->ids.count > first) {
            ok = array_push(&s->words, ((script_word){{at, s->end}, first, s->ids.count}), err);
            gap_limit = s->ids.count + TOKENS_BETWEEN_WORDS;
        }
        s->ids.count = min_size(s->ids.count, gap_limit);
        spaced = kind == SPACE;
    }
    array_free(&piece);
    return ok;
}

void scripts_free(script *scripts, size_t count)
{
    for (size_t i = 0; scripts && i < count; i++) {
        array_free(&scripts[i].ids);
        array_free(&scripts[i].words);
    }
}

/* ---- Reading ---- */

/* Windows that wait for the model. */
typedef struct {
    encoder *e;
    precision precision;
    readout how;
    window_taker *take;
    void *context;

    id_array ends; /* the start and the end token */
    arena memory;
    window windows[WINDOWS_AT_ONCE];
    sequence sequences[WINDOWS_AT_ONCE];
    size_t count, tokens;
} queue;

static bool run_queue(queue *q, error *err)
{
    const size_t width = q->e->config.width;
    float *states = arena_alloc(&q->memory, q->tokens, width * sizeof *states, err);
    bool ok = states && (q->count == 0 || encoder_forward(q->e, q->precision, q->sequences,
                                                          q->count, q->how, states, err));
    for (size_t i = 0; ok && i < q->count; states += q->sequences[i++].count * width) {
        q->windows[i].states = (tensor){states + width, q->sequences[i].count - 2, width};
        ok = q->take(q->context, q->windows[i], err);
    }
    arena_reset(&q->memory);
    q->count = q->tokens = 0;
    return ok;
}

static bool add_window(queue *q, window w, size_t size, error *err)
{
    const int32_t *ids = w.script->ids.items + w.first;
    bool wanted = q->how != READ_EVERY;
    for (size_t i = 0; i < size; i++)
        wanted |= ids[i] == tokenizer_describe(q->e->tokenizer)->mask_id;
    if (!wanted)
        return true;
    int32_t *framed = arena_alloc(&q->memory, size + 2, sizeof *framed, err);
    if (!framed)
        return false;
    framed[0] = q->ends.items[0];
    memcpy(framed + 1, ids, size * sizeof *ids);
    framed[size + 1] = q->ends.items[1];
    q->windows[q->count] = w;
    q->sequences[q->count++] = (sequence){framed, .count = size + 2};
    q->tokens += size + 2;
    return (q->count < WINDOWS_AT_ONCE && q->tokens < TOKENS_AT_ONCE) || run_queue(q, err);
}

bool read_windows(encoder *e, precision p, readout how, const script *scripts, size_t count,
                  window_taker *take, void *context, error *err)
{
    queue q = {e, p, how, take, .context = context};
    const size_t room = max_size(min_size(WINDOW_TOKENS, e->max_tokens), 3) - 2;
    bool ok = tokenizer_encode(e->tokenizer, str_of(""), 2, &q.ends, &(bool){}, err);
    for (size_t s = 0; ok && s < count; s++) {
        const size_t tokens = scripts[s].ids.count, parts = divide_up(tokens, room);
        for (size_t i = 0; ok && i < parts; i++) {
            const size_t first = tokens * i / parts;
            ok = add_window(&q, (window){&scripts[s], s, .first = first},
                            tokens * (i + 1) / parts - first, err);
        }
    }
    ok = ok && run_queue(&q, err);
    array_free(&q.ends);
    arena_free(&q.memory);
    return ok;
}

span words_in(window w)
{
    const script_word *words = w.script->words.items;
    size_t start = 0, end = w.script->words.count;
    while (start < end) {
        const size_t middle = start + (end - start) / 2;
        if (words[middle].end <= w.first)
            start = middle + 1;
        else
            end = middle;
    }
    while (end < w.script->words.count && words[end].first < w.first + w.states.rows)
        end++;
    return (span){start, end};
}

float word_state(window w, size_t word, float *mean)
{
    const script_word *of = &w.script->words.items[word];
    const size_t first = max_size(of->first, w.first);
    const size_t count = min_size(of->end, w.first + w.states.rows) - first;
    memset(mean, 0, w.states.columns * sizeof *mean);
    for (size_t i = 0; i < count; i++)
        add_scaled(mean, 1 / (float)count, tensor_row(w.states, first - w.first + i),
                   w.states.columns);
    return (float)count / (float)(of->end - of->first);
}
