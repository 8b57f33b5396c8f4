#include "detect/fast/tamper.h"

#include "base/numbers.h"
#include "base/utf8.h"

enum { WORDS_PER_EDIT = 8, SHORTEST_WORD = 4, TYPO_ONE_IN = 5 };

bool append_with_typo(str word, rng *random, buffer *out, error *err)
{
    size_t at = rng_below(random, word.size);
    while (at > 0 && (word.data[at] & 0xC0) == 0x80)
        at--;
    size_t next = at;
    utf8_next(word, &next);
    size_t after = next;
    if (after < word.size)
        utf8_next(word, &after);
    const str letter = {&"abcdefghijklmnopqrstuvwxyz"[rng_below(random, 26)], 1};
    const str own = str_slice(word, at, next), following = str_slice(word, next, after),
              none = {"", 0};
    const str middles[][3] = {
        {following, none, none},
        {letter, own, following},
        {letter, following, none},
        {following, own, none},
    };
    const str *middle = middles[rng_below(random, COUNT_OF(middles) - (following.size == 0))];
    return buffer_append(out, str_slice(word, 0, at), err) && buffer_append(out, middle[0], err) &&
           buffer_append(out, middle[1], err) && buffer_append(out, middle[2], err) &&
           buffer_append(out, str_slice(word, after, word.size), err);
}

static bool append_edited(const word_stock *stock, const script *of, const script_word *w, str word,
                          rng *random, buffer *out, error *err)
{
    str similar = {};
    if (w->end - w->first == 1 && rng_below(random, TYPO_ONE_IN) > 0) {
        pass p = pass_begin(&stock->mlm->runtime, PRECISION_FP32, 1);
        similar = draw_similar_word(&p, stock, of->ids.items[w->first], word, random);
        if (!pass_end(&p, err))
            return false;
    }
    return similar.size > 0 ? buffer_append(out, similar, err)
                            : append_with_typo(word, random, out, err);
}

static bool is_long_enough(const script_word *w)
{
    return w->at.end - w->at.start >= SHORTEST_WORD;
}

bool tamper(const word_stock *stock, const reading *r, rng random, tampered_text *out, error *err)
{
    out->text.count = out->edits.count = 0;
    const str text = r->visible;
    script s = {};
    bool ok = script_read(&s, stock->mlm->tokenizer, text, r->most_tokens, err);
    size_t left = 0, wanted = max_size(1, s.words.count / WORDS_PER_EDIT), done = 0;
    for (size_t i = 0; i < s.words.count; i++)
        left += is_long_enough(&s.words.items[i]);
    for (size_t i = 0; ok && i < s.words.count && wanted > 0; i++) {
        const script_word *w = &s.words.items[i];
        if (!is_long_enough(w) || rng_below(&random, left--) >= wanted)
            continue;
        const size_t start = out->text.count + w->at.start - done;
        ok = buffer_append(&out->text, str_slice(text, done, w->at.start), err) &&
             append_edited(stock, &s, w, str_slice(text, w->at.start, w->at.end), &random,
                           &out->text, err) &&
             array_push(&out->edits, ((span){start, out->text.count}), err);
        done = w->at.end;
        wanted--;
    }
    scripts_free(&s, 1);
    return ok && buffer_append(&out->text, str_slice(text, done, s.end), err);
}
