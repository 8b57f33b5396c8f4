#include "text/bpe.h"

#include "text/characters.h"

enum { NONE = -1, LONGEST_REMEMBERED_WORD = 32 };

/* Printable Latin-1 stands for itself; the other 68 bytes follow U+00FF, in order. */
static int32_t character_of_byte(unsigned char byte)
{
    if (byte <= ' ')
        return 0x100 + byte;
    if (is_between(byte, 0x7F, 0xA0))
        return 0x121 + (byte - 0x7F);
    return byte == 0xAD ? 0x143 : byte;
}

/* The inverse, or NONE. */
static int byte_of_character(int32_t c)
{
    const int byte = c < 0x100 ? c : c <= 0x120 ? c - 0x100 : c < 0x143 ? c - 0x121 + 0x7F : 0xAD;
    return character_of_byte((unsigned char)byte) == c ? byte : NONE;
}

/* The token that spells all of `word`, or MAP_ABSENT. Long words are not looked up. */
static int32_t token_spelling(const vocabulary *v, str word)
{
    if (word.size > LONGEST_REMEMBERED_WORD)
        return MAP_ABSENT;
    uint8_t spelled[2 * LONGEST_REMEMBERED_WORD];
    size_t size = 0;
    for (size_t i = 0; i < word.size; i++) {
        const int32_t c = character_of_byte((unsigned char)word.data[i]);
        if (c < 0x80)
            spelled[size++] = (uint8_t)c;
        else
            size += (size_t)utf8proc_encode_char(c, spelled + size);
    }
    return map_get(&v->ids, (str){(const char *)spelled, size});
}

/* ---- Loading ---- */

bool bpe_add_merge(bpe *model, const vocabulary *v, str left, str right, error *err)
{
    bpe_merge merge = {map_get(&v->ids, left), map_get(&v->ids, right), MAP_ABSENT};
    if (merge.left != MAP_ABSENT && merge.right != MAP_ABSENT) {
        char joined[2 * TOKEN_MAX_BYTES];
        memcpy(mempcpy(joined, left.data, left.size), right.data, right.size);
        merge.merged = map_get(&v->ids, (str){joined, left.size + right.size});
    }
    if (merge.merged == MAP_ABSENT)
        return FAIL(err, ERROR_FORMAT,
                    "merge %zu needs a token that the vocabulary lacks: %.*s %.*s",
                    model->merges.count + 1, STR_ARGS(left), STR_ARGS(right));
    return array_push(&model->merges, merge, err);
}

bool bpe_add_merge_line(bpe *model, const vocabulary *v, str line, error *err)
{
    const char *space = memchr(line.data, ' ', line.size);
    if (!space)
        return FAIL(err, ERROR_FORMAT, "merge %zu is not two tokens with a space between them",
                    model->merges.count + 1);
    const size_t at = (size_t)(space - line.data);
    return bpe_add_merge(model, v, str_slice(line, 0, at), str_slice(line, at + 1, line.size), err);
}

/* The pair's slot, or the free one where it belongs. The table is at most a quarter full. */
static uint32_t *rank_slot(const bpe *model, int32_t left, int32_t right)
{
    const uint64_t pair = (uint64_t)left << 32 | (uint32_t)right;
    for (size_t i = (pair * 0x9E3779B97F4A7C15) >> 36;; i++) {
        uint32_t *slot = &model->ranks[i & model->slot_mask];
        if (*slot == 0)
            return slot;
        const bpe_merge *merge = &model->merges.items[*slot - 1];
        if (merge->left == left && merge->right == right)
            return slot;
    }
}

bool bpe_finish(bpe *model, const vocabulary *v, int32_t unknown_id, error *err)
{
    size_t slots = 1;
    while (slots < 4 * model->merges.count)
        slots *= 2;
    model->slot_mask = slots - 1;
    model->ranks = calloc(slots, sizeof *model->ranks);
    model->merges_whole = calloc(v->tokens.count, sizeof *model->merges_whole);
    if (!model->ranks || !model->merges_whole)
        return FAIL_MEMORY(err);

    for (uint32_t rank = 0; rank < model->merges.count; rank++) {
        const bpe_merge merge = model->merges.items[rank];
        *rank_slot(model, merge.left, merge.right) = rank + 1;
    }
    for (int byte = 0; byte < 256; byte++) {
        const int32_t id = token_spelling(v, (str){&(char){(char)byte}, 1});
        model->byte_ids[byte] = id == MAP_ABSENT ? unknown_id : id;
    }
    return true;
}

void bpe_free(bpe *model)
{
    array_free(&model->merges);
    free(model->ranks);
    free(model->merges_whole);
}

/* ---- Merging ---- */

/* A word is a linked list of symbols, each at the index of its first byte. */
typedef struct {
    int32_t id, previous, next;
    int32_t rank; /* of its merge with the next, or NONE */
} symbol;

typedef struct {
    const bpe *model;
    symbol *symbols;
    uint64_t *heap; /* of rank << 32 | index, so that the leftmost of the lowest rank comes first */
    size_t heap_size;
} merger;

static void heap_push(merger *m, uint64_t item)
{
    size_t at = m->heap_size++;
    for (; at > 0 && m->heap[(at - 1) / 2] > item; at = (at - 1) / 2)
        m->heap[at] = m->heap[(at - 1) / 2];
    m->heap[at] = item;
}

static uint64_t heap_pop(merger *m)
{
    const uint64_t top = m->heap[0], last = m->heap[--m->heap_size];
    size_t at = 0;
    for (size_t child = 1; child < m->heap_size; at = child, child = 2 * at + 1) {
        child += child + 1 < m->heap_size && m->heap[child + 1] < m->heap[child];
        if (last < m->heap[child])
            break;
        m->heap[at] = m->heap[child];
    }
    m->heap[at] = last;
    return top;
}

/* Queues the merge of symbol `at` with the next, if they have one. */
static void offer(merger *m, int32_t at)
{
    symbol *s = &m->symbols[at];
    s->rank = NONE;
    if (s->next != NONE)
        s->rank = (int32_t)*rank_slot(m->model, s->id, m->symbols[s->next].id) - 1;
    if (s->rank != NONE)
        heap_push(m, (uint64_t)s->rank << 32 | (uint32_t)at);
}

static void merge_with_next(merger *m, int32_t at)
{
    symbol *left = &m->symbols[at], *right = &m->symbols[left->next];
    left->id = m->model->merges.items[left->rank].merged;
    left->next = right->next;
    right->rank = NONE;
    if (left->next != NONE)
        m->symbols[left->next].previous = at;
    offer(m, at);
    if (left->previous != NONE)
        offer(m, left->previous);
}

static bool merge_word(const bpe *model, str word, arena *scratch, id_array *ids, error *err)
{
    /* Each merge takes one item off the heap and puts at most two on. */
    merger m = {model, arena_alloc(scratch, word.size, sizeof *m.symbols, err),
                arena_alloc(scratch, 2 * word.size, sizeof *m.heap, err), 0};
    if (!m.symbols || !m.heap || !array_reserve(ids, word.size, err))
        return false;

    int32_t count = 0;
    for (size_t i = 0; i < word.size; i++) {
        m.symbols[count] =
            (symbol){model->byte_ids[(unsigned char)word.data[i]], count - 1, count + 1, NONE};
        count += m.symbols[count].id != MAP_ABSENT;
    }
    if (count == 0)
        return true;
    m.symbols[count - 1].next = NONE;

    for (int32_t at = 0; at < count; at++)
        offer(&m, at);
    while (m.heap_size > 0) {
        const uint64_t item = heap_pop(&m);
        const int32_t rank = (int32_t)(item >> 32), at = (int32_t)item;
        if (m.symbols[at].rank == rank) /* or else another merge has overtaken it */
            merge_with_next(&m, at);
    }
    for (int32_t at = 0; at != NONE; at = m.symbols[at].next)
        ids->items[ids->count++] = m.symbols[at].id;
    return true;
}

bool bpe_encode(const bpe *model, const vocabulary *v, str word, arena *scratch, id_array *ids,
                error *err)
{
    /* Most words are one token. But being in the vocabulary does not prove that merges reach it. */
    const int32_t whole = token_spelling(v, word);
    if (whole != MAP_ABSENT &&
        atomic_load_explicit(&model->merges_whole[whole], memory_order_relaxed))
        return array_push(ids, whole, err);

    const size_t first_id = ids->count;
    if (!merge_word(model, word, scratch, ids, err))
        return false;
    if (ids->count == first_id + 1 && ids->items[first_id] == whole)
        atomic_store_explicit(&model->merges_whole[whole], true, memory_order_relaxed);
    return true;
}

/* ---- Decoding ---- */

/* The start of a character counts as one invalid part, however many of its bytes are there. */
static bool append_repaired(str bytes, buffer *text, error *err)
{
    for (size_t at = 0; at < bytes.size;) {
        const size_t start = at;
        const int32_t c = utf8_next(bytes, &at);
        const bool cut_short = at == start + 1 && (unsigned char)bytes.data[start] >= 0xC2;
        while (cut_short && at < bytes.size && is_continuation_byte(bytes.data[at]))
            at++;
        if (!utf8_append(text, c, err))
            return false;
    }
    return true;
}

bool bpe_decode(str token, buffer *text, error *err)
{
    char bytes[TOKEN_MAX_BYTES];
    size_t size = 0;
    for (size_t at = 0; at < token.size;) {
        const int byte = byte_of_character(utf8_next(token, &at));
        if (byte == NONE) /* an added token, in plain text */
            return buffer_append(text, token, err);
        bytes[size++] = (char)byte;
    }
    return append_repaired((str){bytes, size}, text, err);
}
