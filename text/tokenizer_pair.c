/* Two texts as one sequence: start, first, one or two end tokens, second, end. */
#include "base/numbers.h"
#include "text/tokenizer_parts.h"

/* Two texts that both have more tokens than this count as equally long. */
enum { MOST_COMPARED_TOKENS = 1 << 15 };

/* A text's tokens among the ids, without its start and end. */
typedef struct {
    size_t at;
    size_t count; /* one more than there are, if it was cut */
    bool cut;
} side;

static bool encode_side(const tokenizer *t, str text, size_t limit, id_array *ids, side *s,
                        error *err)
{
    s->at = ids->count + 1;
    if (!tokenizer_encode(t, text, limit, ids, &s->cut, err))
        return false;
    s->count = ids->count - 1 - s->at + s->cut;
    return true;
}

/* Hugging Face's longest_first: the shorter keeps up to half, and the longer what that leaves. */
static void share_room(side *first, side *second, size_t room)
{
    side *longer = first->count > second->count ? first : second;
    side *shorter = longer == first ? second : first;
    shorter->count = min_size(shorter->count, room / 2);
    longer->count = room - shorter->count;
}

bool tokenizer_encode_pair(const tokenizer *t, str first, str second, size_t max_tokens,
                           id_array *ids, size_t *typed, bool *truncated, error *err)
{
    const size_t begin = ids->count, specials = 2 + t->pair.separators;
    if (t->pair.separators == 0)
        return FAIL(err, ERROR_UNSUPPORTED,
                    "the tokenizer's template for a pair is neither BERT's nor RoBERTa's");
    if (max_tokens < specials + 2)
        return FAIL(err, ERROR_UNSUPPORTED, "%zu tokens are too few for a pair", max_tokens);
    const size_t room = max_tokens - specials;

    /* An odd token goes to the longer text, so it can take more reading to learn which that is. */
    side a, b;
    for (size_t limit = max_tokens;; limit = min_size(4 * limit, MOST_COMPARED_TOKENS)) {
        ids->count = begin;
        if (!encode_side(t, first, limit, ids, &a, err) ||
            !encode_side(t, second, limit, ids, &b, err))
            return false;
        if (!a.cut || !b.cut || room % 2 == 0 || limit >= MOST_COMPARED_TOKENS)
            break;
    }
    if ((*truncated = a.count + b.count > room))
        share_room(&a, &b, room);

    const size_t between = a.at + a.count, rest = between + t->pair.separators;
    memmove(ids->items + rest, ids->items + b.at, b.count * sizeof *ids->items);
    for (size_t i = between; i < rest; i++)
        ids->items[i] = t->end_id;
    ids->count = rest + b.count + 1;
    ids->items[ids->count - 1] = t->end_id;
    *typed = t->pair.typed ? ids->count - between - 1 : 0;
    return true;
}
