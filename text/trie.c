#include "text/trie.h"

#include "base/numbers.h"

typedef struct {
    str text;
    int32_t index;
} entry;

/* The sorted entries [first, last) share their first `depth` bytes: they lie under one node. */
typedef struct {
    uint32_t first, last, depth;
} subtree;

typedef ARRAY(subtree) subtree_array;

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    const int order = memcmp(a->text.data, b->text.data, min_size(a->text.size, b->text.size));
    if (order != 0)
        return order;
    if (a->text.size != b->text.size)
        return a->text.size < b->text.size ? -1 : 1;
    return a->index - b->index;
}

/* Adds the node for `under`, and queues its children. */
static bool add_node(trie *t, const entry *entries, subtree under, subtree_array *queue, error *err)
{
    trie_node node = {(uint32_t)queue->count, TRIE_NO_KEY};
    uint32_t at = under.first;
    while (at < under.last && entries[at].text.size == under.depth)
        node.key = entries[at++].index;

    while (at < under.last) {
        const uint32_t first = at;
        const char label = entries[first].text.data[under.depth];
        while (at < under.last && entries[at].text.data[under.depth] == label)
            at++;
        const subtree child = {first, at, under.depth + 1};
        if (!array_push(queue, child, err) || !array_push(&t->labels, label, err))
            return false;
    }
    return array_push(&t->nodes, node, err);
}

bool trie_build(trie *t, const str *keys, size_t count, error *err)
{
    entry *entries = calloc(count + 1, sizeof *entries);
    if (!entries)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++)
        entries[i] = (entry){keys[i], (int32_t)i};
    qsort(entries, count, sizeof *entries, compare_entries);

    subtree_array queue = {};
    const subtree all = {.last = (uint32_t)count};
    bool ok = array_push(&queue, all, err) && array_push(&t->labels, '\0', err);
    for (size_t i = 0; ok && i < queue.count; i++)
        ok = add_node(t, entries, queue.items[i], &queue, err);
    const trie_node sentinel = {(uint32_t)queue.count, TRIE_NO_KEY};

    array_free(&queue);
    free(entries);
    return ok && array_push(&t->nodes, sentinel, err);
}

void trie_free(trie *t)
{
    array_free(&t->nodes);
    array_free(&t->labels);
}
