#include "net/convert.h"

#include <fnmatch.h>

#include "io/json.h"
#include "net/unpacker.h"

conversion conversion_start(const resource *r, const char *folder)
{
    return (conversion){r, folder, .loose.layout = &r->loose};
}

/* ---- Members ---- */

static bool copy_member(unpacker *u, sink *to, error *err)
{
    for (str piece; unpacker_read(u, &piece, err) && sink_write(to, piece, err);)
        if (piece.size == 0)
            return true;
    return false;
}

static bool write_word_list(const json *list, sink *to, error *err)
{
    if (str_is(list->key, "@@PADDING@@") || str_is(list->key, "@@UNKNOWN@@"))
        return true;
    bool ok = (json_is(list, JSON_ARRAY) || FAIL(err, ERROR_FORMAT, "expected lists of words")) &&
              sink_write(to, list->key, err);
    JSON_EACH (word, list)
        ok = ok && sink_write(to, str_of("\t"), err) && sink_write(to, word->text, err);
    return ok && sink_write(to, str_of("\n"), err);
}

static bool write_word_lists(str text, sink *to, error *err)
{
    arena memory = {};
    const json *lists = json_parse(&memory, text, err);
    bool ok = lists != nullptr;
    JSON_EACH (list, lists)
        ok = ok && write_word_list(list, to, err);
    arena_free(&memory);
    return ok;
}

static bool make_product(conversion *c, size_t index, unpacker *u, error *err)
{
    const product *p = &c->resource->products[index];
    sink *to = &c->sinks[index];
    if (to->stream)
        return FAIL(err, ERROR_FORMAT, "found %s twice", p->member);
    if (!sink_open(to, c->folder, p->file, err))
        return false;
    return p->from_word_lists ? unpacker_read_all(u, &c->member, err) &&
                                    write_word_lists(buffer_str(&c->member), to, err)
                              : copy_member(u, to, err);
}

/* A star passes over neither a slash nor the dot of macOS's hidden copies. */
static bool matches(const char *pattern, const char *name)
{
    return pattern && fnmatch(pattern, name, FNM_PATHNAME | FNM_PERIOD) == 0;
}

static bool take_member(conversion *c, unpacker *u, const char *name, error *err)
{
    for (size_t i = 0; i < MAX_PRODUCTS; i++)
        if (matches(c->resource->products[i].member, name))
            return make_product(c, i, u, err);
    for (size_t i = 0; i < MAX_GROUPS; i++)
        if (matches(c->resource->loose.groups[i].members, name))
            return unpacker_read_all(u, &c->member, err) &&
                   loose_texts_add(&c->loose, i, buffer_str(&c->member), err);
    return true;
}

bool conversion_add(conversion *c, const source *from, const char *path, watcher w, error *err)
{
    unpacker *u = malloc(sizeof *u);
    if (!u)
        return FAIL_MEMORY(err);
    bool ok = unpacker_open(u, path, source_name(from), source_limit(c->resource), w, err);
    for (const char *name; ok && (ok = unpacker_next(u, &name, err)) && name;)
        ok = take_member(c, u, name, err);
    unpacker_close(u);
    free(u);
    return ok;
}

/* ---- Finishing ---- */

static bool write_loose_texts(conversion *c, error *err)
{
    const product *files = c->resource->products;
    sink *train = &c->sinks[0], *test = &c->sinks[1];
    return sink_open(train, c->folder, files[0].file, err) &&
           sink_open(test, c->folder, files[1].file, err) &&
           loose_texts_write(&c->loose, train, test, err);
}

static bool finish_product(conversion *c, const product *p, sink *s, error *err)
{
    if (p->content &&
        !(sink_open(s, c->folder, p->file, err) && sink_write(s, str_of(p->content), err)))
        return false;
    if (p->member && !p->optional && s->lines == 0)
        return FAIL(err, ERROR_FORMAT, "what arrived holds no %s", p->member);
    if (p->lines > 0 && s->lines != p->lines)
        return FAIL(err, ERROR_FORMAT, "%s: found %zu rows, expected %zu", p->member, s->lines,
                    p->lines);
    return !s->stream || sink_finish(s, err);
}

bool conversion_finish(conversion *c, error *err)
{
    bool ok = !c->resource->loose.encoding || write_loose_texts(c, err);
    for (size_t i = 0; ok && i < MAX_PRODUCTS; i++)
        ok = finish_product(c, &c->resource->products[i], &c->sinks[i], err);
    return ok;
}

void conversion_free(conversion *c)
{
    for (size_t i = 0; i < MAX_PRODUCTS; i++)
        sink_close(&c->sinks[i]);
    loose_texts_free(&c->loose);
    array_free(&c->member);
}
