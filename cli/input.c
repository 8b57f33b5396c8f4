#include "cli/input.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/utf8.h"
#include "cli/flags.h"
#include "cli/models.h"
#include "cli/shard.h"
#include "cli/terminal.h"
#include "io/file.h"

enum { BATCH_BYTES = 1 << 20 };

static constexpr double counting_seconds = 1;

file_form form_of_files(const options *o)
{
    return (file_form){option_text(o, &flag_encoding), option_integer(o, &flag_skip_lines)};
}

void note_guesses(const table *t)
{
    for (size_t i = 0; table_remark(t, i); i++)
        note("%s: %s", table_name(t), table_remark(t, i));
}

bool open_table(const options *o, const char *path, table_options layout, table **out, error *err)
{
    const bool header = option_given(o, &flag_header), none = option_given(o, &flag_no_header);
    if (header && none)
        return FAIL(err, ERROR_USAGE, "found --header and --no-header, expected one of them");
    layout.format = option_text(o, &flag_format);
    layout.header = header ? HEADER_PRESENT : none ? HEADER_ABSENT : HEADER_GUESSED;
    layout.text_columns = option_text(o, &flag_text_column);
    layout.label_column = option_text(o, &flag_label_column);
    layout.pair_column = option_text(o, &flag_pair_column);
    layout.form = form_of_files(o);
    return table_open(path, &layout, out, err);
}

static bool open_rows(const input *in, table **out, error *err)
{
    const table_encoding *stored = &in->check.encoding;
    const table_options layout = {.model_columns = stored->names, .model_label = stored->label};
    return open_table(in->options, option_text(in->options, &flag_input), layout, out, err);
}

static bool check_pair_flags(const options *o, error *err)
{
    const char *typed = option_text(o, &flag_pair);
    const bool column = option_given(o, &flag_pair_column);
    if (typed && column)
        return FAIL(err, ERROR_USAGE, "found --pair and --pair-column, expected one of them");
    if (column && o->operands.count > 0)
        return FAIL(err, ERROR_USAGE, "--pair-column is for a file: give a typed text --pair TEXT");
    if (!typed && !column && option_given(o, &flag_fixed))
        return FAIL(err, ERROR_USAGE,
                    "--fixed is for sentence pairs: give --pair-column or --pair");
    return !typed || text_check(str_of(typed), err) || FAIL_AT(err, "--pair");
}

static bool first_is_fixed(const options *o)
{
    return option_given(o, &flag_fixed) && strcmp(option_text(o, &flag_fixed), "first") == 0;
}

static bool open_source(input *in, error *err)
{
    const options *o = in->options;
    if (!check_pair_flags(o, err))
        return false;
    in->limit = option_integer(o, &flag_limit) ?: SIZE_MAX;
    if (o->operands.count == 0) {
        if (!open_rows(in, &in->table, err))
            return false;
        note_guesses(in->table);
        return true;
    }

    in->limit = min_size(in->limit, o->operands.count);
    for (const flag *const *f = input_flags.flags; *f; f++)
        if (*f != &flag_limit && option_given(o, *f))
            return FAIL(err, ERROR_USAGE, "--%s is for a file, but '%s' is a text", (*f)->name,
                        o->operands.items[0]);
    return true;
}

bool input_open(input *in, const options *o, error *err)
{
    *in = (input){.options = o};
    return require_text_victim(o, err) && open_source(in, err);
}

bool input_open_for(input *in, const options *o, const char *model, error *err)
{
    *in = (input){.options = o};
    table_encoding *stored = &in->check.encoding;
    if (!table_encoding_load(stored, model, &in->encoding_memory, err))
        return false;
    if (stored->names.count > 0 && o->operands.count > 0)
        return FAIL(err, ERROR_USAGE, "%s reads a table's rows, not texts; give --input FILE",
                    model);
    return open_source(in, err);
}

void input_close(input *in)
{
    table_close(in->table);
    array_free(&in->texts);
    array_free(&in->rows);
    array_free(&in->fixed);
    arena_free(&in->memory);
    arena_free(&in->encoding_memory);
}

/* Of a pair, *text is the first side, and becomes the one that is not fixed. */
static bool add_partner(input *in, const table_row *row, buckler_text *text, error *err)
{
    const char *typed = option_text(in->options, &flag_pair);
    if (!typed && !row->pair.data)
        return true;
    const buckler_text first = *text;
    const buckler_text second =
        typed ? (buckler_text){typed, strlen(typed)}
              : (buckler_text){arena_copy(&in->memory, row->pair, err), row->pair.size};
    const bool swapped = first_is_fixed(in->options);
    *text = swapped ? second : first;
    return second.data && array_push(&in->fixed, swapped ? first : second, err);
}

static bool add_row(input *in, const table_row *row, error *err)
{
    row_info info = {row->number, LABEL_NONE};
    if ((!in->table && !text_check(row->text, err)) ||
        (in->labels && !label_map_class(in->labels, row->label, &info.label, err))) {
        input_locate(in, row->number, err);
        return false;
    }
    buckler_text text = {arena_copy(&in->memory, row->text, err), row->text.size};
    if (!text.data || !add_partner(in, row, &text, err) || !array_push(&in->rows, info, err) ||
        !array_push(&in->texts, text, err))
        return false;
    in->ended = ++in->taken == in->limit;
    return true;
}

static bool read_row(input *in, error *err)
{
    if (!in->table) {
        const str operand = str_of(in->options->operands.items[in->taken]);
        return add_row(in, &(table_row){operand, str_of(""), .number = in->taken + 1}, err);
    }
    const table_row *row;
    if (!table_next(in->table, &row, err))
        return false;
    in->ended = !row;
    return !row || (check_row(&in->check, input_name(in), row, err) && add_row(in, row, err));
}

bool input_read_batch(input *in, size_t most, error *err)
{
    in->texts.count = in->rows.count = in->fixed.count = 0;
    arena_reset(&in->memory);
    for (size_t bytes = 0; read_row(in, err);) {
        if (in->ended)
            return true;
        bytes += in->texts.items[in->texts.count - 1].size;
        bytes += in->fixed.count > 0 ? in->fixed.items[in->fixed.count - 1].size : 0;
        if (in->texts.count == most || bytes >= BATCH_BYTES || !input_is_ready(in))
            return true;
    }
    return false;
}

bool input_read_all(input *in, error *err)
{
    while (!in->ended)
        if (!read_row(in, err))
            return false;
    return true;
}

buckler_partners input_partners(const input *in, size_t first)
{
    return (buckler_partners){in->fixed.count > 0 ? in->fixed.items + first : nullptr,
                              first_is_fixed(in->options)};
}

batch input_batch(const input *in)
{
    return (batch){in->texts.items,
                   in->rows.items,
                   in->texts.count,
                   input_partners(in, 0),
                   in->taken - in->texts.count,
                   input_has_labels(in)};
}

bool input_is_ready(const input *in)
{
    return !in->table || table_ready(in->table);
}

bool input_is_file(const input *in)
{
    const char *path = option_text(in->options, &flag_input);
    return path && is_file(path);
}

/* Reads the file once more, up to the limit. *count is SIZE_MAX if the deadline passes. */
static bool count_rows(const input *in, double deadline, size_t *count, error *err)
{
    table *again;
    *count = 0;
    if (!open_rows(in, &again, err))
        return false;
    bool ok = true;
    for (const table_row *row; *count < in->limit && (ok = table_next(again, &row, err)) && row;)
        *count = clock_seconds() > deadline ? SIZE_MAX : *count + 1;
    table_close(again);
    return ok;
}

static bool narrow_to_shard(input *in, size_t *offset, error *err)
{
    shard s;
    size_t end = in->limit;
    if (!read_shard(in->options, &s, err))
        return false;
    if (in->table && !input_is_file(in))
        return FAIL(err, ERROR_USAGE, "--shard counts the rows first, so it needs --input FILE");
    if (in->table && !count_rows(in, INFINITY, &end, err))
        return false;
    const span part = shard_part(s, end - min_size(end, *offset));
    in->ended = part.start == part.end;
    in->limit = *offset + part.end;
    *offset += part.start;
    return true;
}

bool input_start(input *in, size_t offset, error *err)
{
    if (in->limit < SIZE_MAX)
        in->limit = in->table ? in->limit + offset
                              : min_size(in->limit + offset, in->options->operands.count);
    if ((option_given(in->options, &flag_shard) && !narrow_to_shard(in, &offset, err)) ||
        !input_pass_over(in, offset, err))
        return false;
    in->skipped = in->taken;
    return true;
}

bool input_pass_over(input *in, size_t rows, error *err)
{
    for (const size_t end = in->taken + rows; !in->ended && in->taken < end;)
        if (!input_read_batch(in, 1, err))
            return false;
    in->texts.count = in->rows.count = in->fixed.count = 0;
    return true;
}

bool input_has_labels(const input *in)
{
    return in->table && table_has_labels(in->table);
}

const char *input_name(const input *in)
{
    return in->table ? table_name(in->table) : "the command line";
}

void input_locate(const input *in, size_t number, error *err)
{
    error_locate(err, "%s: %s %zu", input_name(in), in->table ? "row" : "text", number);
}

bool input_is_typed(const input *in)
{
    const char *path = option_text(in->options, &flag_input);
    return in->table && (!path || strcmp(path, "-") == 0) && isatty(STDIN_FILENO);
}

size_t input_count(const input *in)
{
    size_t count = SIZE_MAX;
    if (input_is_file(in)) /* the reading proper will meet any error too */
        count_rows(in, clock_seconds() + counting_seconds, &count, &(error){});
    count = min_size(count, in->limit);
    return count == SIZE_MAX ? 0 : count - min_size(count, in->skipped);
}
