#include "io/word_vectors.h"

#include <math.h>

#include "base/numbers.h"
#include "io/decimal.h"

static bool is_gap(char c)
{
    return c == ' ' || c == '\t';
}

/* Empty if there is none. */
static str take_field(str *rest)
{
    size_t start = 0;
    while (start < rest->size && is_gap(rest->data[start]))
        start++;
    size_t end = start;
    while (end < rest->size && !is_gap(rest->data[end]))
        end++;
    const str field = str_slice(*rest, start, end);
    *rest = str_slice(*rest, end, rest->size);
    return field;
}

/* `rest` is empty, or starts with a gap. */
static size_t count_fields(str rest)
{
    size_t count = 0;
    for (size_t i = 1; i < rest.size; i++)
        count += is_gap(rest.data[i - 1]) && !is_gap(rest.data[i]);
    return count;
}

/* Passes over blank lines. */
static bool read_line(vector_reader *r, error *err)
{
    text_line line;
    do {
        lines_forget(&r->lines);
        r->lines.at.rows++;
        if (!lines_next(&r->lines, &line, err))
            return FAIL_AT_ROW(err, &r->lines, r->lines.at.rows);
        r->numbers = line.text;
        r->word = take_field(&r->numbers);
    } while (r->word.size == 0 && line.whole.size > 0);
    return true;
}

bool vectors_open(vector_reader *r, const char *path, error *err)
{
    *r = (vector_reader){};
    if (!lines_open(&r->lines, path, err) || !lines_inspect(&r->lines, err) || !read_line(r, err) ||
        (count_fields(r->numbers) == 1 && !read_line(r, err)))
        return false;
    r->width = count_fields(r->numbers);
    return (r->width >= 2 && r->width <= VECTOR_MAX_WIDTH) ||
           FAIL(err, ERROR_FORMAT,
                "%s: no word vectors: expected lines of a word and 2 to %d numbers, between spaces",
                r->lines.name.items, VECTOR_MAX_WIDTH);
}

void vectors_close(vector_reader *r)
{
    lines_close(&r->lines);
}

bool vectors_next(vector_reader *r, error *err)
{
    if (!read_line(r, err))
        return false;
    const size_t width = count_fields(r->numbers);
    if (r->word.size == 0 || width == r->width)
        return true;
    error_set(err, ERROR_FORMAT,
              "found %zu values after the word, expected %zu as in the first row", width, r->width);
    return FAIL_AT_ROW(err, &r->lines, r->lines.at.rows);
}

bool vectors_parse(const vector_reader *r, float *vector, error *err)
{
    str rest = r->numbers;
    for (size_t i = 0; i < r->width; i++) {
        const str field = take_field(&rest);
        char text[64] = {}, *end;
        memcpy(text, field.data, min_size(field.size, sizeof text - 1));
        vector[i] = (float)decimal_parse(text, &end);
        if ((size_t)(end - text) != field.size || !isfinite(vector[i])) {
            error_set(err, ERROR_FORMAT, "value %zu is \"%s\", expected a finite number", i + 1,
                      text);
            return FAIL_AT_ROW(err, &r->lines, r->lines.at.rows);
        }
    }
    return true;
}
