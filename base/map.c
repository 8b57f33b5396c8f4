#include "base/map.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct map_slot {
    const char *key; /* nullptr in a free slot */
    uint32_t size, hash;
    int32_t value;
};

static uint32_t hash_of(str key)
{
    return (uint32_t)XXH3_64bits(key.data, key.size);
}

/* The key's slot, or the free one where it belongs. The map is never more than half full. */
static map_slot *find(const string_map *map, str key, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->key || (slot->hash == hash && str_equal((str){slot->key, slot->size}, key)))
            return slot;
    }
}

int32_t map_get(const string_map *map, str key)
{
    if (map->count == 0)
        return MAP_ABSENT;
    const map_slot *slot = find(map, key, hash_of(key));
    return slot->key ? slot->value : MAP_ABSENT;
}

bool map_reserve(string_map *map, size_t count, error *err)
{
    if (count < map->capacity / 2)
        return true;
    if (count > INT32_MAX)
        return FAIL_MEMORY(err);
    string_map grown = {.count = map->count, .capacity = 16};
    while (count >= grown.capacity / 2)
        grown.capacity *= 2;
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return FAIL_MEMORY(err);

    for (size_t i = 0; i < map->capacity; i++) {
        const map_slot *slot = &map->slots[i];
        if (slot->key)
            *find(&grown, (str){slot->key, slot->size}, slot->hash) = *slot;
    }
    free(map->slots);
    *map = grown;
    return true;
}

bool map_put(string_map *map, str key, int32_t value, error *err)
{
    if (!map_reserve(map, map->count + 1, err))
        return false;
    const uint32_t hash = hash_of(key);
    map_slot *slot = find(map, key, hash);
    map->count += !slot->key;
    *slot = (map_slot){key.data ? key.data : "", (uint32_t)key.size, hash, value};
    return true;
}

void map_free(string_map *map)
{
    free(map->slots);
    *map = (string_map){};
}
