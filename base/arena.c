#include "base/arena.h"

#include <stdarg.h>
#include <stdckdint.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/numbers.h"

#ifndef __has_feature
#define __has_feature(name) 0
#endif

/* Under AddressSanitizer, every byte that is not handed out is poisoned. */
#if defined __SANITIZE_ADDRESS__ || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
enum { RED_ZONE = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
enum { RED_ZONE = 0 };
#endif

enum {
    HUGE_PAGE = 2 << 20,
    SMALLEST_BLOCK = 16 << 10,
    LARGEST_GROWTH = 32 << 20,
};

struct arena_block {
    arena_block *next;
    size_t size; /* of `bytes` */
    alignas(CACHE_LINE) char bytes[];
};

static arena_block *block_new(size_t size)
{
    size += sizeof(arena_block);
    const size_t alignment = size >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE;
    size = round_up(size, alignment);
    arena_block *block = aligned_alloc(alignment, size);
    if (!block)
        return nullptr;
    /* Huge pages spare weights and activations most page faults and TLB misses. */
    if (alignment == HUGE_PAGE)
        madvise(block, size, MADV_HUGEPAGE);
    block->size = size - sizeof *block;
    ASAN_POISON_MEMORY_REGION(block->bytes, block->size);
    return block;
}

/* Moves on to a block with room for `size`. Spare blocks that are too small are replaced. */
static bool advance(arena *a, size_t size)
{
    arena_block **link = a->current ? &a->current->next : &a->first;
    while (*link && (*link)->size < size) {
        arena_block *small = *link;
        *link = small->next;
        free(small);
    }
    if (!*link) {
        const size_t grown = a->current ? 4 * a->current->size : SMALLEST_BLOCK;
        *link = block_new(max_size(size, min_size(grown, LARGEST_GROWTH)));
        if (!*link)
            return false;
        (*link)->next = nullptr;
    }
    a->current = *link;
    return true;
}

void *arena_alloc(arena *a, size_t count, size_t item_size, error *err)
{
    size_t size;
    if (ckd_mul(&size, count, item_size) || size > PTRDIFF_MAX / 2)
        goto out_of_memory;

    size_t start = round_up(a->used + RED_ZONE, size < CACHE_LINE ? 16 : CACHE_LINE);
    if (!a->current || start + size > a->current->size) {
        if (!advance(a, size))
            goto out_of_memory;
        start = 0;
    }
    a->used = start + size;
    ASAN_UNPOISON_MEMORY_REGION(a->current->bytes + start, size);
    return a->current->bytes + start;

out_of_memory:
    (void)FAIL_MEMORY(err);
    return nullptr;
}

void *arena_zalloc(arena *a, size_t count, size_t item_size, error *err)
{
    void *items = arena_alloc(a, count, item_size, err);
    return items ? memset(items, 0, count * item_size) : nullptr;
}

char *arena_copy(arena *a, str bytes, error *err)
{
    char *copy = arena_zalloc(a, bytes.size + 1, 1, err);
    return copy && bytes.size > 0 ? memcpy(copy, bytes.data, bytes.size) : copy;
}

char *arena_format(arena *a, error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const size_t size = (size_t)vsnprintf(nullptr, 0, format, args) + 1;
    va_end(args);

    char *text = arena_alloc(a, size, 1, err);
    if (text) {
        va_start(args, format);
        vsnprintf(text, size, format, args);
        va_end(args);
    }
    return text;
}

arena_mark arena_here(const arena *a)
{
    return (arena_mark){a->current, a->used};
}

void arena_rewind(arena *a, arena_mark mark)
{
    size_t kept = mark.used;
    for (arena_block *b = mark.block ? mark.block : a->first; b; b = b->next, kept = 0)
        ASAN_POISON_MEMORY_REGION(b->bytes + kept, b->size - kept);
    a->current = mark.block;
    a->used = mark.used;
}

void arena_reset(arena *a)
{
    arena_rewind(a, (arena_mark){});
}

void arena_free(arena *a)
{
    for (arena_block *b = a->first, *next; b; b = next) {
        next = b->next;
        free(b);
    }
    *a = (arena){};
}
