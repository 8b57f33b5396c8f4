#include "cli/eval/text_set.h"

#include "api/status.h"
#include "eval/protocol.h"

/* Between the texts of a pair. UTF-8 has no such byte. */
static const char pair_joint[] = "\xFF";

static bool find_or_add(text_set *set, str text, size_t *index, error *err)
{
    const int32_t known = map_get(&set->index, text);
    *index = known == MAP_ABSENT ? set->texts.count : (size_t)known;
    if (known != MAP_ABSENT)
        return true;
    const char *copy = arena_copy(&set->memory, text, err);
    return copy && map_put(&set->index, (str){copy, text.size}, (int32_t)*index, err) &&
           array_push(&set->texts, ((buckler_text){copy, text.size}), err);
}

bool text_set_add(text_set *set, str first, str second, size_t *index, error *err)
{
    buffer *joined = &set->joined;
    joined->count = 0;
    return buffer_append(joined, first, err) &&
           (!second.data || (buffer_append(joined, str_of(pair_joint), err) &&
                             buffer_append(joined, second, err))) &&
           find_or_add(set, buffer_str(joined), index, err);
}

bool text_set_add_from(text_set *set, const text_set *other, size_t member, size_t *index,
                       error *err)
{
    return find_or_add(set, str_of_text(other->texts.items[member]), index, err);
}

void text_set_free(text_set *set)
{
    array_free(&set->texts);
    array_free(&set->joined);
    map_free(&set->index);
    arena_free(&set->memory);
}

buckler_partners take_pairs_apart(buckler_text *texts, size_t count, bool first_fixed,
                                  buckler_text *fixed)
{
    const char *joint = nullptr;
    for (size_t i = 0; i < count; i++) {
        if (!(joint = memchr(texts[i].data, *pair_joint, texts[i].size)))
            continue;
        const buckler_text first = {texts[i].data, (size_t)(joint - texts[i].data)};
        const buckler_text second = {joint + 1, texts[i].size - first.size - 1};
        texts[i] = first_fixed ? second : first;
        fixed[i] = first_fixed ? first : second;
    }
    return (buckler_partners){joint ? fixed : nullptr, first_fixed};
}

uint64_t text_set_origin(const text_set *set, size_t index)
{
    return origin_of(str_of_text(set->texts.items[index]));
}

str text_set_shown(const text_set *set, size_t index, arena *memory, error *err)
{
    const str text = str_of_text(set->texts.items[index]);
    char *copy = arena_copy(memory, text, err);
    char *joint = copy ? memchr(copy, *pair_joint, text.size) : nullptr;
    if (joint)
        *joint = '|';
    return copy ? (str){copy, text.size} : str_of("");
}
