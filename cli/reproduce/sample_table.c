#include "base/numbers.h"
#include "base/random.h"
#include "cli/reproduce/sample.h"
#include "io/lines.h"

typedef ARRAY(str) line_array;

/* Those that are not blank, in `memory`. */
static bool read_lines(const char *source, arena *memory, line_array *lines, error *err)
{
    line_reader reader;
    bool ok = lines_open(&reader, source, err) && lines_inspect(&reader, err);
    for (text_line line; ok && (ok = lines_next(&reader, &line, err)) && line.whole.size > 0;) {
        const str kept = {arena_copy(memory, line.text, err), line.text.size};
        ok = kept.data && (strspn(kept.data, " \t,;") == kept.size || array_push(lines, kept, err));
        lines_forget(&reader);
    }
    lines_close(&reader);
    return ok;
}

bool sample_table(plan *p, const char *name, const char *source, sample_limits limits,
                  text_sample *out, error *err)
{
    arena memory = {};
    line_array lines = {};
    buffer text = {};
    rng draws = {limits.seed};
    bool ok = read_lines(source, &memory, &lines, err) &&
              (lines.count > 1 || FAIL(err, ERROR_INPUT, "%s has no rows", source));
    *out = (text_sample){.rows = min_size(lines.count - 1, limits.rows ?: SIZE_MAX)};
    for (size_t i = 0; ok && i <= out->rows; i++) {
        str *drawn = &lines.items[i == 0 ? 0 : i + rng_below(&draws, lines.count - i)];
        ok = buffer_append(&text, *drawn, err) && buffer_append(&text, str_of("\n"), err);
        *drawn = lines.items[i];
    }
    ok = ok && keep_sample(p, name, ".csv", buffer_str(&text), out, err);
    array_free(&text);
    array_free(&lines);
    arena_free(&memory);
    return ok;
}
