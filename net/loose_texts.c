#include "net/loose_texts.h"

#include <csv.h>
#include <iconv.h>
#include <openssl/sha.h>

#include "io/cell.h"

/* ---- Gathering ---- */

static bool decode(const char *encoding, str bytes, buffer *text, error *err)
{
    enum { MOST_GROWTH = 3 }; /* from one byte to UTF-8 */
    const size_t most = MOST_GROWTH * bytes.size;
    if (!array_reserve(text, most + 1, err))
        return false;
    iconv_t decoder = iconv_open("UTF-8", encoding);
    if ((intptr_t)decoder == -1)
        return FAIL_ERRNO(err, encoding);
    char *from = (char *)bytes.data, *to = text->items;
    size_t room = most;
    const bool ok = iconv(decoder, &from, &bytes.size, &to, &room) != (size_t)-1;
    iconv_close(decoder);
    text->count = most - room;
    return ok || FAIL(err, ERROR_FORMAT, "found bytes that are not %s", encoding);
}

/* Drops NUL bytes, and the CR of each CRLF. */
static void tidy(buffer *text)
{
    const str raw = buffer_str(text);
    text->count = 0;
    for (size_t i = 0; text->items && i < raw.size; i++)
        if (raw.data[i] != '\0' && !str_starts_with(str_slice(raw, i, raw.size), "\r\n"))
            text->items[text->count++] = raw.data[i];
}

static bool add_text(loose_texts *all, size_t group, str text, error *err)
{
    const text_group *g = &all->layout->groups[group];
    if (++all->found[group] > g->texts)
        return FAIL(err, ERROR_FORMAT, "found more than the %zu texts expected in %s", g->texts,
                    g->members);
    loose_text t = {.text = cell_trim(text), .label = g->label, .for_test = g->for_test};
    if (!SHA256((const unsigned char *)t.text.data, t.text.size, t.sha256))
        return FAIL(err, ERROR_IO, "a text's hash cannot be computed");
    return (t.text.data = arena_copy(&all->memory, t.text, err)) && array_push(&all->texts, t, err);
}

bool loose_texts_add(loose_texts *all, size_t group, str member, error *err)
{
    buffer text = {};
    bool ok = decode(all->layout->encoding, member, &text, err);
    tidy(&text);
    str rest = buffer_str(&text);
    if (all->layout->text_per_line)
        while (ok && rest.size > 0)
            ok = add_text(all, group, str_take_until(&rest, '\n'), err);
    else
        ok = ok && add_text(all, group, rest, err);
    array_free(&text);
    return ok;
}

/* ---- Writing ---- */

static int by_hash_and_label(const void *left, const void *right)
{
    const loose_text *a = left, *b = right;
    const int order = memcmp(a->sha256, b->sha256, sizeof a->sha256);
    return order ? order : a->label - b->label;
}

/* Repeats are dropped first, so that no test text is trained on. */
static void split(loose_texts *all)
{
    size_t kept = 0, of_class[MAX_GROUPS] = {};
    for (size_t i = 0; i < all->texts.count; i++) {
        loose_text t = all->texts.items[i];
        if (kept > 0 && str_equal(t.text, all->texts.items[kept - 1].text))
            continue;
        t.for_test = ++of_class[t.label] % all->layout->test_one_in == 0;
        all->texts.items[kept++] = t;
    }
    all->texts.count = kept;
}

static bool write_row(const loose_text *t, buffer *row, sink *to, error *err)
{
    row->count = 0;
    if (!array_reserve(row, 2 * t->text.size + 2, err))
        return false;
    row->count = csv_write(row->items, row->capacity, t->text.data, t->text.size);
    return buffer_format(row, err, ",%d\r\n", t->label) && sink_write(to, buffer_str(row), err);
}

bool loose_texts_write(loose_texts *all, sink *train, sink *test, error *err)
{
    for (size_t i = 0; i < MAX_GROUPS; i++) {
        const text_group *g = &all->layout->groups[i];
        if (all->found[i] != g->texts)
            return FAIL(err, ERROR_FORMAT, "found %zu texts in %s, expected %zu", all->found[i],
                        g->members, g->texts);
    }
    qsort(all->texts.items, all->texts.count, sizeof *all->texts.items, by_hash_and_label);
    if (all->layout->test_one_in > 0)
        split(all);

    const str header = str_of("text,label\r\n");
    buffer row = {};
    bool ok = sink_write(train, header, err) && sink_write(test, header, err);
    for (size_t i = 0; ok && i < all->texts.count; i++)
        ok =
            write_row(&all->texts.items[i], &row, all->texts.items[i].for_test ? test : train, err);
    array_free(&row);
    return ok;
}

void loose_texts_free(loose_texts *all)
{
    array_free(&all->texts);
    arena_free(&all->memory);
}
