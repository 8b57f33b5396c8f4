/* Finds the keys that a text starts with, a byte at a time. */
#pragma once

#include "base/array.h"

enum { TRIE_ROOT = 0, TRIE_NO_KEY = -1 };

/* Nodes are in breadth-first order, so a node's children end where the next node's begin. */
typedef struct {
    uint32_t first_child;
    int32_t key; /* the index of the key that ends here, or TRIE_NO_KEY */
} trie_node;

typedef struct {
    ARRAY(trie_node) nodes;
    ARRAY(char) labels; /* the byte that leads to each node */
} trie;

/* `t` is zeroed, and the caller frees it even on failure. Of equal keys, the last counts. */
bool trie_build(trie *t, const str *keys, size_t count, error *err);
void trie_free(trie *t);

/* Moves *node along `byte`, if some key goes on that way. */
static inline bool trie_step(const trie *t, uint32_t *node, char byte)
{
    const trie_node *from = &t->nodes.items[*node];
    const char *label =
        memchr(t->labels.items + from->first_child, byte, from[1].first_child - from->first_child);
    if (label)
        *node = (uint32_t)(label - t->labels.items);
    return label != nullptr;
}
