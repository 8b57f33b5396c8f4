#include "io/records.h"

#include "base/c_locale.h"
#include "base/numbers.h"
#include "io/cell.h"
#include "io/json.h"

static bool has_extension(str path, const char *extension)
{
    const size_t size = strlen(extension);
    return path.size >= size &&
           compare_caseless_start(path.data + path.size - size, extension, size) == 0;
}

file_format format_of_path(const char *path)
{
    static const struct {
        const char *extension;
        file_format format;
    } known[] = {
        {".csv", FORMAT_CSV},     {".tsv", FORMAT_TSV},      {".tab", FORMAT_TSV},
        {".jsonl", FORMAT_JSONL}, {".ndjson", FORMAT_JSONL}, {".json", FORMAT_JSONL},
    };
    str name = str_of(path);
    if (has_extension(name, ".gz"))
        name.size -= strlen(".gz");
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (has_extension(name, known[i].extension))
            return known[i].format;
    return FORMAT_UNKNOWN;
}

static bool is_delimited(file_format format)
{
    return format == FORMAT_CSV || format == FORMAT_TSV;
}

static bool survey(record_reader *r, const layout_hints *hints, error *err)
{
    const bool cr_ended_lines = r->lines.cr_ends_lines;
    r->lines.cr_ends_lines = true;
    if (!layout_survey(&r->lines, hints, &r->layout_memory, &r->layout, err))
        return false;
    if (hints->format == FORMAT_UNKNOWN && r->layout.width == 0)
        r->lines.cr_ends_lines = cr_ended_lines;
    else
        r->format = r->layout.dialect.separator == '\t' ? FORMAT_TSV : FORMAT_CSV;
    return true;
}

bool records_open(record_reader *r, const char *path, file_form form, error *err)
{
    line_reader *lines = &r->lines;
    if (!lines_open(lines, path, err))
        return false;
    lines->stream.declared = form.encoding;
    lines->cr_ends_lines = true;
    for (text_line line; lines->at.rows < form.skipped_lines; lines_forget(lines)) {
        lines->at.rows++;
        if (!lines_next(lines, &line, err))
            return FAIL_AT_ROW(err, lines, lines->at.rows);
        if (line.whole.size == 0)
            break;
    }
    lines->cr_ends_lines = false;
    return true;
}

bool records_start(record_reader *r, layout_hints hints, file_format fallback, error *err)
{
    r->format = hints.format;
    const bool line_by_line = r->format == FORMAT_TEXT || r->format == FORMAT_JSONL;
    if (line_by_line && r->lines.stream.is_standard_input)
        return true; /* someone may be typing */
    if (!lines_inspect(&r->lines, err))
        return false;
    if (r->format == FORMAT_UNKNOWN && str_starts_with(lines_unread(&r->lines), "{\""))
        r->format = FORMAT_JSONL;
    if (r->format == FORMAT_UNKNOWN) {
        if (!survey(r, &hints, err))
            return false;
        if (r->format != FORMAT_UNKNOWN)
            return true;
        r->format = hints.format = fallback;
    }
    return !is_delimited(r->format) || survey(r, &hints, err);
}

void records_close(record_reader *r)
{
    lines_close(&r->lines);
    arena_free(&r->layout_memory);
    arena_free(&r->row_memory);
    array_free(&r->row.cells);
}

static bool parse_object(record_reader *r, str line, record *out, error *err)
{
    if (str_starts_with(line, "["))
        return FAIL(err, ERROR_FORMAT,
                    "found a JSON array, expected one object to a line, as jq -c '.[]' writes");
    const json *object = json_parse(&r->row_memory, line, err);
    if (!object && err->kind == ERROR_MEMORY)
        return false;
    if (!json_is(object, JSON_OBJECT) || object->count == 0) {
        const error cause = object ? (error){.message = "not an object with a text"} : *err;
        return FAIL(err, ERROR_FORMAT, "%s; expected a line like {\"text\": \"...\"}",
                    cause.message);
    }
    if (object->count > ROW_MAX_CELLS)
        return FAIL_WIDE_ROW(err);
    str *names = arena_alloc(&r->row_memory, object->count, 2 * sizeof *names, err);
    if (!names)
        return false;
    str *cells = names + object->count;
    for (size_t i = 0; i < object->count; i++) {
        const json *member = &object->items[i];
        const bool nested = member->type == JSON_ARRAY || member->type == JSON_OBJECT;
        /* pandas writes a missing value as NaN. */
        const bool missing = member->type == JSON_NULL ||
                             (member->type == JSON_NUMBER && str_is(member->text, "NaN"));
        names[i] = member->key;
        cells[i] = nested ? (str){} : missing ? str_of("") : member->text;
    }
    *out = (record){names, cells, .count = object->count};
    return true;
}

static bool read_line_row(record_reader *r, record *out, bool *skip, error *err)
{
    text_line line;
    r->lines.at.rows++;
    if (!lines_next(&r->lines, &line, err))
        return false;
    if (line.whole.size == 0)
        return true;
    if (r->format == FORMAT_JSONL)
        return (*skip = cell_is_blank(line.text)) || parse_object(r, line.text, out, err);
    r->row.cells.count = 0;
    if (!array_push(&r->row.cells, line.text, err))
        return false;
    *out = (record){.cells = r->row.cells.items, .count = 1};
    return true;
}

/* As where files were joined. Each may have brought its byte-order mark. */
static bool repeats_header(const layout *l, const str *cells)
{
    static const char mark[] = "\uFEFF";
    bool same = l->names && l->width > 1;
    for (size_t i = 0; same && i < l->width; i++) {
        const size_t start = str_starts_with(cells[i], mark) ? strlen(mark) : 0;
        same = cell_equal(str_slice(cells[i], start, cells[i].size), l->names[i]);
    }
    return same;
}

static const char *width_advice(const layout *l)
{
    return !l->names      ? "; give --format text if each line is one text"
           : l->width < 2 ? "; give --skip-lines if that header is a title"
                          : "";
}

static bool read_delimited_row(record_reader *r, record *out, bool *skip, error *err)
{
    const layout *l = &r->layout;
    if (!delimited_read(&r->lines, &r->layout.dialect, &r->row_memory, &r->row, err))
        return false;
    size_t count = r->row.cells.count;
    if (count == 0 || (*skip = r->lines.at.rows <= l->rows_above || delimited_is_blank(&r->row)))
        return true;

    /* A separator that ends the row adds nothing, where it cannot be a text's own. */
    while (count > l->width && l->width > 1 && cell_is_blank(r->row.cells.items[count - 1]))
        count--;
    if (count < l->least_width || count > l->width)
        return FAIL(err, ERROR_FORMAT, "found %zu field%s, expected %zu as in %s%s%s", count,
                    count == 1 ? "" : "s", l->least_width, l->names ? "the header" : "other rows",
                    count > l->width ? "; a field that holds the separator must be in quotes" : "",
                    width_advice(l));
    while (r->row.cells.count < l->width)
        if (!array_push(&r->row.cells, str_of(""), err))
            return false;
    *skip = repeats_header(l, r->row.cells.items);
    *out = (record){l->names, r->row.cells.items, .count = l->width};
    return true;
}

/* Leaves *start where the row that it gives, or fails on, begins. */
static bool read_record(record_reader *r, record *out, line_position *start, error *err)
{
    for (bool skip = true; skip;) {
        skip = false;
        *out = (record){};
        arena_reset(&r->row_memory);
        lines_forget(&r->lines);
        *start = r->lines.at;
        if (!(is_delimited(r->format) ? read_delimited_row : read_line_row)(r, out, &skip, err))
            return false;
    }
    out->number = r->lines.at.rows;
    return true;
}

bool records_next(record_reader *r, record *out, error *err)
{
    line_position start;
    return read_record(r, out, &start, err) || FAIL_AT_ROW(err, &r->lines, start.rows + 1);
}

bool records_ready(record_reader *r)
{
    record ahead;
    line_position start;
    error failure;
    r->lines.never_wait = true;
    const bool ready = read_record(r, &ahead, &start, &failure) || failure.kind != ERROR_CANCELLED;
    r->lines.never_wait = false;
    r->lines.at = start;
    return ready;
}

bool check_cell_text(str text, error *err)
{
    if (text_check(text, err))
        return true;
    const error cause = *err;
    return text.size <= TEXT_MAX_BYTES &&
           FAIL(err, cause.kind, "%s; give --encoding, such as windows-1252 for Excel's plain CSV",
                cause.message);
}
