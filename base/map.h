/* A hash map from byte strings to integers. A zeroed map is empty. Keys are borrowed. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/str.h"

typedef struct map_slot map_slot;

typedef struct {
    map_slot *slots;
    size_t count, capacity;
} string_map;

enum { MAP_ABSENT = -1 };

/* The value of `key`, or MAP_ABSENT. */
int32_t map_get(const string_map *map, str key);

/* Adds or replaces. `value` is not negative; `key` is under 4 GiB and outlives the map. */
bool map_put(string_map *map, str key, int32_t value, error *err);

/* Makes room for `count` keys in all, to spare the rehashing. */
bool map_reserve(string_map *map, size_t count, error *err);

void map_free(string_map *map);
