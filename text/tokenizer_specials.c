/* Gathering the special and added tokens, which four files may have a say in. Some are listed with
 * their ids; others are only named, and get the next ids if the vocabulary lacks them. */
#include "base/numbers.h"
#include "text/tokenizer_loader.h"

static const char *const role_keys[ROLE_COUNT] = {
    "bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token",
};

typedef struct {
    added_token token;
    const char *file;
    int position;
} listed_token;

typedef struct {
    loader *l;
    ARRAY(listed_token) listed;
    string_map index; /* of the tokenizer's added tokens, by content */
} gatherer;

/* A token is a string, or an object with its content and flags. Anything else has no content. */
static added_token parse_token(const json *value, bool special)
{
    const json *content = json_is(value, JSON_OBJECT) ? json_get(value, "content") : value;
    special = special || json_bool(json_get(value, "special"), false);
    return (added_token){
        .content = str_of(json_string(content, "")),
        .id = MAP_ABSENT,
        .special = special,
        .normalized = json_bool(json_get(value, "normalized"), !special),
        .single_word = json_bool(json_get(value, "single_word"), false),
        .lstrip = json_bool(json_get(value, "lstrip"), false),
        .rstrip = json_bool(json_get(value, "rstrip"), false),
    };
}

static added_token special_token(str content)
{
    return (added_token){content, MAP_ABSENT, .special = true};
}

static const json *setting(const loader *l, const char *key)
{
    const json *value = json_get(l->special_tokens, key);
    return value ? value : json_get(l->settings, key);
}

static added_token parse_role(const loader *l, token_role role)
{
    const json *value = setting(l, role_keys[role]);
    const char *by_default = l->class ? l->class->tokens[role] : nullptr;
    added_token token =
        !value && by_default ? special_token(str_of(by_default)) : parse_token(value, true);
    /* RoBERTa's mask stands for a word with its space, unless the files say otherwise. */
    if (role == ROLE_MASK && l->class && l->t->kind == MODEL_BPE && !json_is(value, JSON_OBJECT))
        token.lstrip = true;
    return token;
}

str token_in_role(const loader *l, token_role role)
{
    return parse_role(l, role).content;
}

/* Gives `token` its id, which has to be the one that it is listed with, if it is. */
static bool add(gatherer *g, added_token token)
{
    tokenizer *t = g->l->t;
    error *err = g->l->err;
    if (token.content.size == 0)
        return true;
    if (!token_check(token.content, err))
        return false;

    const int32_t known = map_get(&g->index, token.content);
    int32_t id =
        known != MAP_ABSENT ? t->added.items[known].id : map_get(&t->vocabulary.ids, token.content);
    if (id == MAP_ABSENT)
        id = (int32_t)t->info.vocabulary_size++;
    if (token.id != MAP_ABSENT && token.id != id)
        return FAIL(err, ERROR_FORMAT, "the added token \"%.*s\" has the id %d, expected %d",
                    STR_ARGS(token.content), token.id, id);
    if (known != MAP_ABSENT) {
        t->added.items[known].special |= token.special;
        return true;
    }
    token.id = id;
    token.content.data = arena_copy(&t->vocabulary.memory, token.content, err);
    return token.content.data && map_put(&g->index, token.content, (int32_t)t->added.count, err) &&
           array_push(&t->added, token, err);
}

/* ---- Listed tokens ---- */

static bool list(gatherer *g, const char *file, added_token token, int64_t id)
{
    if (token.content.size == 0 || id < 0 || id >= VOCABULARY_MAX_TOKENS)
        return FAIL(g->l->err, ERROR_FORMAT, "%s/%s: an added token lacks its text or a valid id",
                    g->l->folder, file);
    token.id = (int32_t)id;
    const listed_token entry = {token, file, (int)g->listed.count};
    return array_push(&g->listed, entry, g->l->err);
}

static bool list_from_settings(gatherer *g, const json *by_id)
{
    JSON_EACH (token, json_is(by_id, JSON_OBJECT) ? by_id : nullptr) {
        char *end;
        const int64_t id = strtoll(token->key.data, &end, 10);
        if (!list(g, "tokenizer_config.json", parse_token(token, false), *end ? -1 : id))
            return false;
    }
    return true;
}

static bool list_from_tokenizer_json(gatherer *g)
{
    JSON_EACH (token, json_get(g->l->whole, "added_tokens"))
        if (!list(g, "tokenizer.json", parse_token(token, false),
                  json_integer(json_get(token, "id"), -1)))
            return false;
    return true;
}

/* This file has no flags: a token has those of its role, if it has one. */
static bool list_from_added_tokens_json(gatherer *g)
{
    const json *ids;
    if (!loader_read_json(g->l, "added_tokens.json", &ids))
        return false;
    added_token roles[ROLE_COUNT];
    for (token_role role = 0; role < ROLE_COUNT; role++)
        roles[role] = parse_role(g->l, role);

    JSON_EACH (id, ids) {
        added_token token = {id->key, .normalized = true};
        for (token_role role = 0; role < ROLE_COUNT; role++)
            if (str_equal(roles[role].content, id->key))
                token = roles[role];
        if (!list(g, "added_tokens.json", token, json_integer(id, -1)))
            return false;
    }
    return true;
}

/* The first file to list a token decides its flags. */
static bool list_all(gatherer *g)
{
    const json *by_id = json_get(g->l->settings, "added_tokens_decoder");
    if (by_id)
        return list_from_settings(g, by_id) && (g->l->class || list_from_tokenizer_json(g));
    return list_from_tokenizer_json(g) && list_from_added_tokens_json(g);
}

/* By id, then by position. */
static int compare_listed(const void *left, const void *right)
{
    const listed_token *a = left, *b = right;
    return a->token.id != b->token.id ? a->token.id - b->token.id : a->position - b->position;
}

static bool add_listed(gatherer *g)
{
    if (g->listed.count > 0)
        qsort(g->listed.items, g->listed.count, sizeof *g->listed.items, compare_listed);
    for (size_t i = 0; i < g->listed.count; i++)
        if (!add(g, g->listed.items[i].token))
            return FAIL_AT(g->l->err, "%s/%s", g->l->folder, g->listed.items[i].file);
    return true;
}

/* ---- Named tokens ---- */

/* The roles that only this model has. special_tokens_map.json overrides the settings. */
static bool add_own_roles(gatherer *g)
{
    string_map overridden = {};
    bool ok = true;
    JSON_EACH (value, g->l->special_tokens)
        ok = ok && map_put(&overridden, value->key, 0, g->l->err);
    JSON_EACH (value, g->l->settings)
        if (str_ends_with(value->key, "_token") && map_get(&overridden, value->key) == MAP_ABSENT)
            ok = ok && add(g, parse_token(value, true));
    map_free(&overridden);
    return ok;
}

static bool add_named(gatherer *g)
{
    const loader *l = g->l;
    for (token_role role = 0; role < ROLE_COUNT; role++)
        if (!add(g, parse_role(l, role)))
            return false;
    if (!add_own_roles(g))
        return false;

    const json *extra = setting(l, "extra_special_tokens");
    JSON_EACH (value, json_first(extra) ? extra : setting(l, "additional_special_tokens"))
        if (!add(g, parse_token(value, true)))
            return false;
    for (size_t i = 0; i < l->control_pieces.count; i++)
        if (!add(g, special_token(l->control_pieces.items[i])))
            return false;
    return true;
}

static int32_t id_in_role(const gatherer *g, token_role role)
{
    const int32_t index = map_get(&g->index, token_in_role(g->l, role));
    return index == MAP_ABSENT ? MAP_ABSENT : g->l->t->added.items[index].id;
}

static bool assign_roles(const gatherer *g)
{
    const loader *l = g->l;
    tokenizer *t = l->t;
    t->info.mask_id = id_in_role(g, ROLE_MASK);
    const int32_t unknown = map_get(&g->index, token_in_role(l, ROLE_UNK));
    t->info.unknown_token = unknown == MAP_ABSENT ? str_of("") : t->added.items[unknown].content;
    if (l->class) {
        t->start_id = id_in_role(g, l->class->start);
        t->end_id = id_in_role(g, l->class->end);
    }
    return max_size((size_t)t->start_id, (size_t)t->end_id) < t->info.vocabulary_size ||
           FAIL(l->err, ERROR_FORMAT, "the token that starts or ends a text is missing");
}

static int compare_ids(const void *left, const void *right)
{
    const added_token *a = left, *b = right;
    return a->id - b->id;
}

static bool build_indexes(tokenizer *t, error *err)
{
    t->is_special = calloc(t->info.vocabulary_size, sizeof *t->is_special);
    if (!t->is_special)
        return FAIL_MEMORY(err);
    if (t->added.count > 0)
        qsort(t->added.items, t->added.count, sizeof *t->added.items, compare_ids);
    for (size_t i = 0; i < t->added.count; i++) {
        const added_token *token = &t->added.items[i];
        t->is_special[token->id] = token->special;
        if (token->id == t->info.mask_id)
            t->mask = token;
    }
    t->info.mask_token = t->mask ? t->mask->content : str_of("");
    return matcher_build(&t->in_raw_text, &t->added, nullptr, err) &&
           matcher_build(&t->in_normalized_text, &t->added, &t->normalizer, err);
}

bool load_added_tokens(loader *l)
{
    l->t->info.vocabulary_size = l->t->vocabulary.tokens.count;
    gatherer g = {.l = l};
    const bool ok = list_all(&g) && add_listed(&g) &&
                    ((add_named(&g) && assign_roles(&g)) || FAIL_AT(l->err, "%s", l->folder));
    array_free(&g.listed);
    map_free(&g.index);
    return ok && build_indexes(l->t, l->err);
}
