#include "io/attack_log.h"

#include "base/c_locale.h"
#include "base/numbers.h"
#include "io/attack_pairs.h"
#include "io/cell.h"
#include "io/columns.h"
#include "io/json.h"
#include "io/logged_texts.h"
#include "io/markers.h"

/* Each in order of preference. */
#define ORIGINAL_COLUMNS "original_text,text"
#define PERTURBED_COLUMNS "perturbed_text,adv_text"
#define TRUE_LABEL_COLUMNS "ground_truth_output,label"
#define OUTCOME_COLUMNS "result_type,status"

struct attack_log {
    record_reader records;
    bool is_text_log;
    size_t banner_row; /* in a text log, the line that began the next result; 0 after the last */
    record row;
    logged_texts texts;
    buffer label;
    attack_result result;
};

static bool set_text(buffer *b, str text, error *err)
{
    b->count = 0;
    return buffer_append(b, text, err);
}

static size_t find(str text, const char *words)
{
    const char *found = memmem(text.data, text.size, words, strlen(words));
    return found ? (size_t)(found - text.data) : text.size;
}

static void take_printed_texts(buffer *original, buffer *perturbed, attack_result *out)
{
    strip_markers(original, perturbed);
    out->original = buffer_str(original);
    out->perturbed = buffer_str(perturbed);
    split_printed_pair(out);
}

/* ---- Tables ---- */

/* The cell of the first of these columns that exists; its data is nullptr if none does. */
static str cell_named(const record *r, const char *names)
{
    for (str list = str_of(names); list.data;) {
        const size_t column = column_named(r->names, r->count, cell_list_next(&list));
        if (column != NO_COLUMN)
            return r->cells[column];
    }
    return (str){};
}

/* TextAttack's CSV writes a line break as <SPLIT>. */
static bool set_table_text(buffer *b, str text, error *err)
{
    static const char split[] = "<SPLIT>";
    b->count = 0;
    for (size_t end; (end = find(text, split)) < text.size;) {
        if (!buffer_append(b, str_slice(text, 0, end), err) || !buffer_append(b, str_of("\n"), err))
            return false;
        text = str_slice(text, end + strlen(split), text.size);
    }
    return buffer_append(b, text, err);
}

bool attack_log_decode(str original_cell, str perturbed_cell, buffer *original, buffer *perturbed,
                       attack_result *out, error *err)
{
    if (!set_table_text(original, original_cell, err) ||
        !set_table_text(perturbed, perturbed_cell, err))
        return false;
    take_printed_texts(original, perturbed, out);
    return true;
}

static bool set_exact_texts(arena *memory, str cell, attack_result *r, error *err)
{
    str *const places[] = {&r->original, &r->perturbed, &r->original_second, &r->perturbed_second};
    arena_reset(memory);
    const json *texts = json_parse(memory, cell, err);
    if (!texts && err->kind == ERROR_MEMORY)
        return false;
    const size_t count = texts && texts->type == JSON_ARRAY ? texts->count : 0;
    bool ok = count == 2 || count == COUNT_OF(places);
    for (size_t i = 0; ok && i < count; i++) {
        ok = json_is(json_at(texts, i), JSON_STRING);
        *places[i] = json_at(texts, i)->text;
    }
    return ok || FAIL(err, ERROR_FORMAT,
                      "found %s in " EXACT_TEXTS_COLUMN
                      ", expected a JSON array of two texts, or of four",
                      cell_quote(cell).text);
}

bool logged_texts_read(logged_texts *room, const record *r, str original_cell, str perturbed_cell,
                       attack_result *out, error *err)
{
    const str exact = cell_named(r, EXACT_TEXTS_COLUMN);
    return exact.size > 0 ? set_exact_texts(&room->exact, exact, out, err)
                          : attack_log_decode(original_cell, perturbed_cell, &room->original,
                                              &room->perturbed, out, err);
}

void logged_texts_free(logged_texts *room)
{
    array_free(&room->original);
    array_free(&room->perturbed);
    arena_free(&room->exact);
}

static bool take_plain_texts(attack_result *out, const record *r, str original, str perturbed,
                             error *err)
{
    out->original = original;
    out->perturbed = perturbed;
    const str side = cell_named(r, FIXED_SIDE_KEY), fixed = cell_named(r, FIXED_TEXT_KEY);
    if (side.size == 0)
        return true;
    if (!fixed.data || !(str_is(side, "first") || str_is(side, "second")))
        return FAIL(err, ERROR_FORMAT,
                    "found %s in " FIXED_SIDE_KEY
                    ", expected first or second, and a " FIXED_TEXT_KEY,
                    cell_quote(side).text);
    add_fixed_side(out, fixed, str_is(side, "first"));
    return true;
}

static bool take_texts(attack_log *log, const record *r, str original, str perturbed, error *err)
{
    /* Our JSON Lines have edits in place of markers. */
    if (log->records.format == FORMAT_JSONL &&
        column_named(r->names, r->count, str_of("edits")) != NO_COLUMN)
        return take_plain_texts(&log->result, r, original, perturbed, err);
    return logged_texts_read(&log->texts, r, original, perturbed, &log->result, err);
}

static bool parse_result_type(str cell, attack_outcome *outcome, error *err)
{
    static const char *const stems[] = {
        [ATTACK_SUCCEEDED] = "succe", [ATTACK_FAILED] = "fail", [ATTACK_SKIPPED] = "skip"};
    cell = cell_trim(cell);
    for (*outcome = 0; *outcome < COUNT_OF(stems); ++*outcome) {
        const size_t size = strlen(stems[*outcome]);
        if (cell.size >= size && compare_caseless_start(cell.data, stems[*outcome], size) == 0)
            return true;
    }
    return FAIL(err, ERROR_FORMAT, "the result type is %s, expected Successful, Failed or Skipped",
                cell_quote(cell).text);
}

static bool check_columns(const str *names, size_t count, error *err)
{
    const record header = {names, names, .count = count};
    if (cell_named(&header, ORIGINAL_COLUMNS).data && cell_named(&header, PERTURBED_COLUMNS).data)
        return true;
    return FAIL(err, ERROR_FORMAT,
                "not attack results: found %s, expected the columns original_text and "
                "perturbed_text, or text and adv_text, or TextAttack's text log",
                cells_quote(names, count).text);
}

static bool take_record(attack_log *log, const record *r, error *err)
{
    if (!check_columns(r->names, r->count, err))
        return false;
    const str original = cell_named(r, ORIGINAL_COLUMNS), type = cell_named(r, OUTCOME_COLUMNS);
    str perturbed = cell_named(r, PERTURBED_COLUMNS);
    if (!original.data || !perturbed.data)
        return FAIL(err, ERROR_INPUT, "a text is an array or an object, expected a string");

    attack_outcome *outcome = &log->result.outcome;
    *outcome =
        perturbed.size > 0 && !str_equal(original, perturbed) ? ATTACK_SUCCEEDED : ATTACK_FAILED;
    if (type.data && !parse_result_type(type, outcome, err))
        return false;
    if (*outcome != ATTACK_SUCCEEDED && perturbed.size == 0)
        perturbed = original;
    return take_texts(log, r, original, perturbed, err) &&
           set_text(&log->label, cell_trim(cell_named(r, TRUE_LABEL_COLUMNS)), err);
}

static bool read_table_result(attack_log *log, error *err)
{
    record *r = &log->row;
    if (!records_next(&log->records, r, err))
        return false;
    if (r->count == 0)
        return true;
    log->result.number = r->number;
    return take_record(log, r, err) || FAIL_AT_ROW(err, &log->records.lines, r->number);
}

/* ---- Text logs ---- */

/* Without the spaces and tabs at its end, or the last `most` of them. */
static str unpadded(str line, size_t most)
{
    for (; most > 0 && (str_ends_with(line, " ") || str_ends_with(line, "\t")); most--)
        line.size--;
    return line;
}

static bool is_banner(str line)
{
    line = unpadded(line, SIZE_MAX);
    return str_starts_with(line, "-----") && find(line, "- Result ") < line.size &&
           str_ends_with(line, "-----");
}

static bool starts_summary(str line)
{
    return str_starts_with(line, "Number of successful attacks: ") ||
           (str_starts_with(line, "+-----") && str_ends_with(line, "--+"));
}

static bool next_line(line_reader *lines, text_line *line, error *err)
{
    lines->at.rows++;
    return lines_next(lines, line, err);
}

/* Reads past the next banner, keeping in `body` what comes before it and before any summary.
 * A text may end in spaces of its own, so a line loses only as many as the blank line has. */
static bool read_to_banner(attack_log *log, buffer *body, error *err)
{
    line_reader *lines = &log->records.lines;
    const size_t blank_row = log->banner_row + 2; /* the one after the outcome */
    size_t padding = SIZE_MAX;
    log->banner_row = 0;
    for (bool in_summary = false;;) {
        text_line line;
        lines_forget(lines);
        if (!next_line(lines, &line, err))
            return false;
        if (is_banner(line.text))
            log->banner_row = lines->at.rows;
        if (log->banner_row > 0 || line.whole.size == 0)
            return true;
        const str text = unpadded(line.text, padding);
        if (lines->at.rows == blank_row)
            padding = line.text.size - text.size;
        if (!body || (in_summary |= starts_summary(text)))
            continue;
        if (body->count > 2 * (size_t)ROW_MAX_BYTES)
            return FAIL_LONG_ROW(err, "");
        if (!buffer_append(body, text, err) || !buffer_append(body, str_of("\n"), err))
            return false;
    }
}

/* As in "[[1 (100%)]] --> [[0 (57%)]]". The first class is the true one unless it was wrong. */
static bool parse_outcome_line(attack_log *log, str line, error *err)
{
    const size_t arrow = find(line, "]] --> [[");
    if (!str_starts_with(line, "[[") || arrow == line.size || !str_ends_with(line, "]]"))
        return FAIL(err, ERROR_FORMAT, "found %s, expected an outcome like %s",
                    cell_quote(line).text, "[[1 (100%)]] --> [[0 (57%)]]");
    log->result.outcome = str_ends_with(line, "[[[FAILED]]]")    ? ATTACK_FAILED
                          : str_ends_with(line, "[[[SKIPPED]]]") ? ATTACK_SKIPPED
                                                                 : ATTACK_SUCCEEDED;
    const char *confidence = memrchr(line.data, '(', arrow);
    const str label = str_slice(line, 2, confidence ? (size_t)(confidence - line.data) : arrow);
    return set_text(&log->label,
                    log->result.outcome == ATTACK_SKIPPED ? str_of("") : cell_trim(label), err);
}

/* The texts have as many line breaks each, and two more stand between them. */
static bool split_pair(str *original, str *perturbed, error *err)
{
    const str both = *original;
    size_t breaks = 0, at = 0;
    for (size_t i = 0; i < both.size; i++)
        breaks += both.data[i] == '\n';
    for (size_t seen = 0; at < both.size && (both.data[at] != '\n' || ++seen < breaks / 2);)
        at++;
    if (breaks % 2 != 0 || !str_starts_with(str_slice(both, at, both.size), "\n\n"))
        return FAIL(err, ERROR_FORMAT,
                    "expected the original text, a blank line and the perturbed text");
    *original = str_slice(both, 0, at);
    *perturbed = str_slice(both, at + 2, both.size);
    return true;
}

static bool parse_body(attack_log *log, str body, error *err)
{
    const size_t outcome_end = find(body, "\n");
    if (!parse_outcome_line(log, str_slice(body, 0, outcome_end), err))
        return false;
    str original = str_slice(body, outcome_end, body.size);
    if (original.size < strlen("\n\n\n") || !str_starts_with(original, "\n\n"))
        return FAIL(err, ERROR_FORMAT, "expected a blank line and a text after the outcome");
    original = str_slice(original, 2, original.size);
    while (str_ends_with(original, "\n"))
        original.size--;
    str perturbed = original;
    if ((log->result.outcome == ATTACK_SUCCEEDED && !split_pair(&original, &perturbed, err)) ||
        !set_text(&log->texts.original, original, err) ||
        !set_text(&log->texts.perturbed, perturbed, err))
        return false;
    take_printed_texts(&log->texts.original, &log->texts.perturbed, &log->result);
    return true;
}

static bool read_text_result(attack_log *log, error *err)
{
    if ((log->result.number = log->banner_row) == 0)
        return true;
    buffer body = {};
    const bool ok = read_to_banner(log, &body, err) && parse_body(log, buffer_str(&body), err);
    array_free(&body);
    return ok || FAIL_AT_ROW(err, &log->records.lines, log->result.number);
}

/* Looks ahead for a banner, past the recipe that may be printed first. */
static bool looks_like_text_log(line_reader *lines)
{
    const line_position beginning = lines->at;
    text_line line;
    error later;
    bool found = false;
    while (!found && lines->at.offset < LOOKAHEAD_BYTES && next_line(lines, &line, &later) &&
           line.whole.size > 0)
        found = is_banner(line.text);
    lines->at = beginning;
    return found;
}

/* ---- Either ---- */

static bool start(attack_log *log, const char *path, file_form form, error *err)
{
    line_reader *lines = &log->records.lines;
    if (!records_open(&log->records, path, form, err) || !lines_inspect(lines, err))
        return false;
    const layout_hints hints = {format_of_path(attack_log_name(log)), HEADER_PRESENT,
                                ORIGINAL_COLUMNS "," PERTURBED_COLUMNS};
    if ((log->is_text_log = hints.format == FORMAT_UNKNOWN && looks_like_text_log(lines)))
        return read_to_banner(log, nullptr, err) || FAIL_AT_ROW(err, lines, lines->at.rows);
    const layout *l = &log->records.layout;
    return records_start(&log->records, hints, FORMAT_CSV, err) &&
           (l->width == 0 || check_columns(l->names, l->width, err) ||
            FAIL_AT(err, "%s", attack_log_name(log)));
}

bool attack_log_open(const char *path, file_form form, attack_log **out, error *err)
{
    if (!(*out = calloc(1, sizeof **out)))
        return FAIL_MEMORY(err);
    if (start(*out, path, form, err))
        return true;
    attack_log_close(*out);
    *out = nullptr;
    return false;
}

void attack_log_close(attack_log *log)
{
    if (!log)
        return;
    records_close(&log->records);
    logged_texts_free(&log->texts);
    array_free(&log->label);
    free(log);
}

bool attack_log_next(attack_log *log, const attack_result **result, error *err)
{
    *result = nullptr;
    attack_result *r = &log->result;
    *r = (attack_result){};
    if (!(log->is_text_log ? read_text_result : read_table_result)(log, err))
        return false;
    if (r->number == 0)
        return true;
    r->label = buffer_str(&log->label);
    if (!check_cell_text(r->original, err) || !check_cell_text(r->perturbed, err) ||
        !check_cell_text(r->original_second, err) || !check_cell_text(r->perturbed_second, err))
        return FAIL_AT_ROW(err, &log->records.lines, r->number);
    *result = r;
    return true;
}

str attack_log_cell(const attack_log *log, const char *column)
{
    const str cell = cell_named(&log->row, column);
    return cell.data ? cell : str_of("");
}

const char *attack_log_name(const attack_log *log)
{
    return log->records.lines.name.items;
}
