/* Lets the Python tests fill a report. It takes --report, --plots and --force, and prints the text.
 * --input is a JSON list of calls, each a list that begins with what to write:
 *
 *     ["heading" | "paragraph", TEXT]             ["example", CAPTION, ORIGINAL, PERTURBED]
 *     ["table", HEADS, [TEXT | [Y, LOW, HIGH]]]   ["histograms", FRAME, {NAME: [VALUE]}]
 *     ["lines" | "bars", FRAME, {NAME: [[X, Y, LOW, HIGH]]}, [CATEGORY]]
 */
#include <math.h>

#include "cli/flags.h"
#include "cli/report/report.h"
#include "cli/terminal.h"
#include "io/json.h"

static const char *string_at(const json *list, size_t index)
{
    return json_string(json_at(list, index), "");
}

static double number_at(const json *list, size_t index)
{
    return json_number(json_at(list, index), NAN);
}

static void *room_for(report *r, const json *list, size_t item_size)
{
    return arena_alloc(&r->memory, list->count + 1, item_size, &r->text.failure);
}

static void write_table(report *r, const json *call)
{
    report_table_begin(r, string_at(call, 1));
    JSON_EACH (cell, json_at(call, 2))
        if (cell->type == JSON_STRING)
            report_cell(r, "%s", cell->text.data);
        else
            report_estimate(r, 3, number_at(cell, 0), number_at(cell, 1), number_at(cell, 2));
    report_table_end(r);
}

static void write_chart(report *r, str kind, const json *call)
{
    const json *f = json_at(call, 1), *data = json_at(call, 2), *names = json_at(call, 3);
    const chart_frame frame = {string_at(f, 0), string_at(f, 1), string_at(f, 2),
                               string_at(f, 3), number_at(f, 4), number_at(f, 5)};
    chart_series *series = room_for(r, data, sizeof *series);
    chart_sample *samples = room_for(r, data, sizeof *samples);
    for (size_t i = 0; i < data->count; i++) {
        const json *given = &data->items[i];
        chart_point *points = room_for(r, given, sizeof *points);
        double *values = room_for(r, given, sizeof *values);
        for (size_t j = 0; j < given->count; j++) {
            const json *p = &given->items[j];
            points[j] =
                (chart_point){number_at(p, 0), number_at(p, 1), number_at(p, 2), number_at(p, 3)};
            values[j] = number_at(given, j);
        }
        series[i] = (chart_series){given->key.data, points, given->count};
        samples[i] = (chart_sample){given->key.data, values, given->count};
    }
    if (str_is(kind, "lines")) {
        report_lines(r, frame, series, data->count);
    } else if (str_is(kind, "histograms")) {
        report_histograms(r, frame, samples, data->count);
    } else {
        const char **categories = room_for(r, names, sizeof *categories);
        for (size_t i = 0; i < names->count; i++)
            categories[i] = string_at(names, i);
        report_bars(r, frame, series, data->count, categories, names->count);
    }
}

static void make_call(report *r, const json *call)
{
    const str kind = json_at(call, 0)->text;
    if (str_is(kind, "heading"))
        report_heading(r, "%s", string_at(call, 1));
    else if (str_is(kind, "paragraph"))
        report_paragraph(r, "%s", string_at(call, 1));
    else if (str_is(kind, "example"))
        report_example(r, string_at(call, 1), json_at(call, 2)->text, json_at(call, 3)->text);
    else if (str_is(kind, "table"))
        write_table(r, call);
    else
        write_chart(r, kind, call);
}

static bool run(const options *o, error *err)
{
    report r;
    report_begin(&r, o, o->operands.count > 0 ? o->operands.items[0] : "Title");
    const json *calls = json_load(&r.memory, option_text(o, &flag_input), err);
    bool ok = calls && report_check_destination(o, err);
    JSON_EACH (call, ok ? calls : nullptr)
        make_call(&r, call);
    ok = ok && report_save(&r, err) && page_print(&r.text, err);
    report_free(&r);
    return ok;
}

int main(int argc, char **argv)
{
    const command c = {.name = "write_report",
                       .operands = "[TITLE]",
                       .groups = GROUPS(OWN_FLAGS(&flag_input, &flag_force), &report_flags)};
    options o;
    error err;
    const bool ok = options_parse(&c, argc, argv, &o, &err) && run(&o, &err);
    if (!ok)
        complain(&err);
    options_free(&o);
    return !ok;
}
