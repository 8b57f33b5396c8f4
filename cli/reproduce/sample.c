#include "cli/reproduce/sample.h"

#include <ctype.h>
#include <glob.h>
#include <inttypes.h>
#include <xxhash.h>

#include "base/map.h"
#include "base/numbers.h"
#include "base/random.h"
#include "cli/page.h"
#include "detect/fast/tamper.h"
#include "detect/words.h"
#include "io/attack_log.h"
#include "io/classes.h"
#include "io/file.h"
#include "io/table.h"

typedef struct {
    sample_limits limits;
    rng draws;
    class_set classes;
    ARRAY(table_row) rows; /* a fair sample of those seen, in random order; their bytes are owned */
    size_t seen;
    buffer text;
    string_map attacked; /* the letters of the logs' originals */
    arena memory;
} reservoir;

static bool without_breaks(str text, buffer *out, error *err)
{
    static const char tag[] = "<br />";
    out->count = 0;
    for (const char *at; (at = memmem(text.data, text.size, tag, strlen(tag)));) {
        const size_t before = (size_t)(at - text.data);
        if (!buffer_append(out, str_slice(text, 0, before), err) ||
            !buffer_append(out, str_of(" "), err))
            return false;
        text = str_slice(text, before + strlen(tag), text.size);
    }
    return buffer_append(out, text, err);
}

/* Into r->text. Copies of a data set differ in spacing, case and punctuation. */
static bool only_letters(reservoir *r, str text, error *err)
{
    if (!without_breaks(text, &r->text, err))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < r->text.count; i++)
        if (isalnum((unsigned char)r->text.items[i]))
            r->text.items[count++] = (char)tolower(r->text.items[i]);
    r->text.count = count;
    return true;
}

static bool note_originals(reservoir *r, const char *path, error *err)
{
    attack_log *log;
    if (!attack_log_open(path, (file_form){}, &log, err))
        return false;
    bool ok = true;
    for (const attack_result *row; ok && (ok = attack_log_next(log, &row, err)) && row;) {
        const char *letters = only_letters(r, row->original, err)
                                  ? arena_copy(&r->memory, buffer_str(&r->text), err)
                                  : nullptr;
        ok = letters && map_put(&r->attacked, str_of(letters), 1, err);
    }
    attack_log_close(log);
    return ok;
}

static bool note_logs(reservoir *r, error *err)
{
    glob_t found = {};
    if (r->limits.unlike_logs)
        glob(r->limits.unlike_logs, 0, nullptr, &found);
    bool ok = true;
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        ok = note_originals(r, found.gl_pathv[i], err);
    globfree(&found);
    return ok;
}

static bool offer(reservoir *r, const table_row *row, error *err)
{
    if (!classes_add(&r->classes, row->label, row->number, err) ||
        !without_breaks(row->text, &r->text, err))
        return false;
    const size_t size = r->text.count;
    if ((row->label.size == 0 && !r->limits.unlabelled) ||
        (r->limits.words > 0 && count_words(buffer_str(&r->text)) > r->limits.words))
        return true;

    /* Fisher and Yates's shuffle, inside out, of which only the front is kept. */
    const size_t place = rng_below(&r->draws, ++r->seen);
    const bool full = r->limits.rows > 0 && r->rows.count == r->limits.rows;
    if (full && place >= r->rows.count)
        return true;
    if (!buffer_append(&r->text, row->label, err) || !array_reserve(&r->rows, 1, err))
        return false;
    char *bytes = malloc(r->text.count);
    if (!bytes)
        return FAIL_MEMORY(err);
    memcpy(bytes, r->text.items, r->text.count);
    if (full)
        free((char *)r->rows.items[place].text.data);
    else if (place < r->rows.count++)
        r->rows.items[r->rows.count - 1] = r->rows.items[place];
    r->rows.items[place] = (table_row){{bytes, size}, .label = {bytes + size, row->label.size}};
    return true;
}

static bool fill(reservoir *r, const char *source, error *err)
{
    table *t;
    if (!table_open(source,
                    &(table_options){.label_column = r->limits.unlabelled ? "none" : nullptr}, &t,
                    err))
        return false;
    bool ok = true;
    for (const table_row *row; ok && (ok = table_next(t, &row, err)) && row;)
        ok = offer(r, row, err);
    table_close(t);
    return ok &&
           (r->limits.unlabelled || classes_sort(&r->classes, err) || FAIL_AT(err, "%s", source)) &&
           (r->rows.count > r->limits.skipped ||
            FAIL(err, ERROR_INPUT, "%s has %zu texts that can serve, expected more than %zu",
                 source, r->rows.count, r->limits.skipped));
}

bool keep_sample(plan *p, const char *name, const char *extension, str bytes, text_sample *out,
                 error *err)
{
    const char *folder = plan_format(p, "%s/texts", p->folder);
    out->path = plan_format(p, "%s/%s-%08" PRIx32 "%s", folder, name,
                            (uint32_t)XXH3_64bits(bytes.data, bytes.size), extension);
    return is_file(out->path) || (make_folders(folder, err) && file_write(out->path, bytes, err));
}

static bool can_have_typo(word w)
{
    return w.end - w.start >= 3;
}

static bool with_typos(str text, rng *draws, buffer *out, error *err)
{
    size_t left = 0, wanted = max_size(1, count_words(text) / 20), done = 0;
    for (word w = {}; next_word(text, &w);)
        left += can_have_typo(w);
    out->count = 0;
    for (word w = {}; next_word(text, &w);) {
        if (!can_have_typo(w) || rng_below(draws, left--) >= wanted)
            continue;
        if (!buffer_append(out, str_slice(text, done, w.start), err) ||
            !append_with_typo(str_slice(text, w.start, w.end), draws, out, err))
            return false;
        done = w.end;
        wanted--;
    }
    return buffer_append(out, str_slice(text, done, text.size), err);
}

static bool write_out(reservoir *r, plan *p, const char *name, text_sample *out, error *err)
{
    page lines = {};
    *out = (text_sample){};
    bool ok = true;
    for (size_t i = r->limits.skipped; ok && i < r->rows.count; i++) {
        const table_row *row = &r->rows.items[i];
        if (r->attacked.count > 0 && (!(ok = only_letters(r, row->text, err)) ||
                                      map_get(&r->attacked, buffer_str(&r->text)) != MAP_ABSENT))
            continue;
        ok = !r->limits.with_typos || with_typos(row->text, &r->draws, &r->text, err);
        put_open(&lines, nullptr, '{');
        put_bytes(&lines, "text", r->limits.with_typos ? buffer_str(&r->text) : row->text);
        if (!r->limits.unlabelled)
            put_integer(&lines, "label", (uint64_t)classes_find(&r->classes, row->label));
        put(&lines, "}\n");
        out->rows++;
        out->mean_words += ((double)count_words(row->text) - out->mean_words) / (double)out->rows;
        out->mean_bytes += ((double)row->text.size - out->mean_bytes) / (double)out->rows;
    }
    ok = ok && page_check(&lines, err) &&
         keep_sample(p, name, ".jsonl", buffer_str(&lines.text), out, err);
    page_free(&lines);
    return ok;
}

bool sample_texts(plan *p, const char *name, const char *source, sample_limits limits,
                  text_sample *out, error *err)
{
    reservoir r = {.limits = limits, .draws = {limits.seed}};
    const bool ok = note_logs(&r, err) && fill(&r, source, err) && write_out(&r, p, name, out, err);
    for (size_t i = 0; i < r.rows.count; i++)
        free((char *)r.rows.items[i].text.data);
    array_free(&r.rows);
    array_free(&r.text);
    classes_free(&r.classes);
    map_free(&r.attacked);
    arena_free(&r.memory);
    return ok;
}
