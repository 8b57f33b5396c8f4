#include "io/labels.h"

#include <math.h>

#include "base/arena.h"
#include "base/array.h"
#include "io/cell.h"

enum { LONGEST_SUGGESTED_MAP = 20 };

typedef struct {
    str from;
    int to;
} label_entry;

struct label_map {
    arena memory;
    str *names;
    size_t count;
    bool numeric_names; /* then a number is a name, never an index */
    bool by_index;      /* then it is an index, never a name */
    ARRAY(label_entry) entries;
};

static bool same_label(str a, str b)
{
    return cell_equal(a, b) || cell_number(a) == cell_number(b);
}

static const label_entry *find_entry(const label_map *map, str label)
{
    for (size_t i = 0; i < map->entries.count; i++)
        if (same_label(label, map->entries.items[i].from))
            return &map->entries.items[i];
    return nullptr;
}

static bool is_zero_and_one(const label_map *map)
{
    return map->count == 2 && cell_number(map->names[0]) == 0 && cell_number(map->names[1]) == 1;
}

/* The model's class that goes by this name or index, or LABEL_NONE. */
static int find_class(const label_map *map, str label)
{
    int similar = LABEL_NONE;
    const double number = cell_number(label);
    for (size_t i = 0; i < map->count && !(map->by_index && !isnan(number)); i++) {
        if (str_equal(label, map->names[i]))
            return (int)i;
        if (similar == LABEL_NONE && same_label(label, map->names[i]))
            similar = (int)i;
    }
    if (similar != LABEL_NONE || (map->numeric_names && !is_zero_and_one(map)))
        return similar;
    if (number >= 0 && number < (double)map->count && number == floor(number))
        return (int)number;
    return map->count == 2 && cell_truth(label) >= 0 ? cell_truth(label) : LABEL_NONE;
}

static bool not_a_class(const label_map *map, str label, error_kind kind, const char *advice,
                        error *err)
{
    const quoted_cell value = cell_quote(label), names = cells_quote(map->names, map->count);
    if (map->numeric_names)
        return FAIL(err, kind, "the label %s is none of the model's classes (%s)%s", value.text,
                    names.text, advice);
    return FAIL(err, kind, "the label %s is none of the model's classes (0 to %zu, or %s)%s",
                value.text, map->count - 1, names.text, advice);
}

static bool split_entry(str item, str *from, str *to, error *err)
{
    const char *equals = memrchr(item.data, '=', item.size);
    if (!equals || equals == item.data)
        return FAIL(err, ERROR_USAGE, "found %s, expected FROM=TO, as in 1=0,2=1,-1=none",
                    cell_quote(item).text);
    const size_t at = (size_t)(equals - item.data);
    *from = cell_trim(str_slice(item, 0, at));
    *to = cell_trim(str_slice(item, at + 1, item.size));
    return true;
}

bool label_rename(const char *spec, str *label, error *err)
{
    const str given = *label;
    for (str list = spec ? str_of(spec) : (str){}, from, to; list.data;) {
        if (!split_entry(cell_list_next(&list), &from, &to, err))
            return FAIL_AT(err, "--label-map");
        if (same_label(given, from))
            *label = cell_equal(to, str_of("none")) ? str_of("") : to;
    }
    return true;
}

static bool add_entry(label_map *map, str item, error *err)
{
    str from, to;
    if (!split_entry(item, &from, &to, err))
        return false;
    const label_entry entry = {from, find_class(map, to)};
    if (entry.to == LABEL_NONE && !cell_equal(to, str_of("none")))
        return not_a_class(map, to, ERROR_USAGE, "", err);
    if (find_entry(map, from))
        return FAIL(err, ERROR_USAGE, "%s is mapped twice", cell_quote(from).text);
    return array_push(&map->entries, entry, err);
}

static bool build_map(label_map *map, const char *const *names, const char *spec, error *err)
{
    if (!(map->names = arena_alloc(&map->memory, map->count, sizeof *map->names, err)))
        return false;
    for (size_t i = 0; i < map->count; i++) {
        map->names[i] = str_of(names[i]);
        map->numeric_names |= !isnan(cell_number(map->names[i]));
    }
    if (!spec)
        return true;
    const char *copy = arena_copy(&map->memory, str_of(spec), err);
    if (!copy)
        return false;
    for (str list = str_of(copy); list.data;)
        if (!add_entry(map, cell_list_next(&list), err))
            return FAIL_AT(err, "--label-map");
    return true;
}

bool label_map_open(const char *const *names, size_t count, const char *spec, label_map **out,
                    error *err)
{
    if (!(*out = calloc(1, sizeof **out)))
        return FAIL_MEMORY(err);
    (*out)->count = count;
    if (build_map(*out, names, spec, err))
        return true;
    label_map_close(*out);
    *out = nullptr;
    return false;
}

void label_map_read_indexes(label_map *map)
{
    map->by_index = true;
    map->numeric_names = false;
}

void label_map_close(label_map *map)
{
    if (!map)
        return;
    array_free(&map->entries);
    arena_free(&map->memory);
    free(map);
}

static bool write_advice(const label_map *map, double number, buffer *advice, error *err)
{
    if (number == -1)
        return buffer_format(advice, err,
                             "; if it marks unlabelled rows, give --label-map -1=none");
    if (number != (double)map->count || map->numeric_names || map->count > LONGEST_SUGGESTED_MAP)
        return buffer_format(advice, err, "; say which class it is with --label-map FROM=TO,...");
    bool ok = buffer_format(advice, err, "; if the labels count from 1, give --label-map 1=0");
    for (size_t i = 1; ok && i < map->count; i++)
        ok = buffer_format(advice, err, ",%zu=%zu", i + 1, i);
    return ok;
}

bool label_map_class(const label_map *map, str label, int *class_index, error *err)
{
    label = cell_trim(label);
    const label_entry *entry = find_entry(map, label);
    *class_index = entry ? entry->to : label.size > 0 ? find_class(map, label) : LABEL_NONE;
    if (entry || label.size == 0 || *class_index != LABEL_NONE)
        return true;

    buffer advice = {};
    if (write_advice(map, cell_number(label), &advice, err))
        not_a_class(map, label, ERROR_INPUT, advice.items, err);
    array_free(&advice);
    return false;
}
