#include "cli/attack_rows.h"

#include <math.h>

#include "api/status.h"
#include "base/each.h"
#include "base/parcel.h"
#include "base/utf8.h"
#include "cli/answer.h"
#include "cli/attack_summary.h"
#include "io/attack_pairs.h"
#include "io/json_write.h"

typedef enum { SIDE_ORIGINAL, SIDE_PERTURBED } side;

attack_result texts_of_result(const shown_result *r)
{
    attack_result texts = {.original = r->original, .perturbed = str_of_text(r->result->perturbed)};
    if (r->partners.texts)
        add_fixed_side(&texts, str_of_text(*r->partners.texts), r->partners.come_first);
    return texts;
}

/* Writes one side's text, as stretches that are changed or not. */
static void put_stretches(page *p, const shown_result *r, side s,
                          void (*put_stretch)(page *, str, bool changed))
{
    size_t at = 0;
    for (size_t i = 0; i < r->result->edit_count; i++) {
        const buckler_edit *e = &r->result->edits[i];
        put_stretch(p, str_slice(r->original, at, e->start), false);
        put_stretch(p,
                    s == SIDE_ORIGINAL ? str_slice(r->original, e->start, e->end)
                                       : str_of_text(e->replacement),
                    true);
        at = e->end;
    }
    put_stretch(p, str_slice(r->original, at, r->original.size), false);
}

/* ---- For another rank ---- */

bool put_result(buffer *parcel, const buckler_attack_result *r, error *err)
{
    bool ok = PARCEL_PUT(parcel, *r, err) &&
              parcel_put(parcel, r->perturbed.data, r->perturbed.size, err);
    FOR_EACH (e, r->edits, r->edit_count)
        ok = ok && PARCEL_PUT(parcel, *e, err) &&
             parcel_put(parcel, e->replacement.data, e->replacement.size, err);
    return ok;
}

bool take_result(str *parcel, arena *memory, buckler_attack_result *out, error *err)
{
    *out = PARCEL_TAKE(parcel, buckler_attack_result);
    out->perturbed.data = parcel_take(parcel).data;
    out->edits = arena_alloc(memory, out->edit_count, sizeof *out->edits, err);
    for (size_t i = 0; out->edits && i < out->edit_count; i++) {
        out->edits[i] = PARCEL_TAKE(parcel, buckler_edit);
        out->edits[i].replacement.data = parcel_take(parcel).data;
    }
    return out->edits;
}

/* ---- For people ---- */

static void put_readable_stretch(page *p, str text, bool changed)
{
    if (changed)
        put_marked_word(p, text);
    else
        put_safe(p, text);
}

static void put_answer(page *p, const shown_result *r, int label, float confidence)
{
    put_cell(p, STYLE_BOLD, r->victim->label_names[label], 0);
    put(p, " (%.0f%%)", 100 * confidence);
}

void put_result_readable(page *p, const shown_result *r)
{
    const buckler_attack_result *result = r->result;
    const bool successful = result->status == BUCKLER_ATTACK_SUCCESSFUL;
    put(p, "%zu: ", r->number);
    put_answer(p, r, result->original_label, result->original_confidence);
    put(p, " --> ");
    if (successful)
        put_answer(p, r, result->perturbed_label, result->perturbed_confidence);
    else
        put_cell(p, STYLE_FAINT, attack_statuses[result->status].name, 0);
    if (!successful && !isnan(result->guard_score))
        put(p, ", caught by the guard");
    put(p, ", %zu quer%s\n", result->queries, result->queries == 1 ? "y" : "ies");
    for (side s = SIDE_ORIGINAL; s <= SIDE_PERTURBED && successful; s++) {
        put(p, "  ");
        put_partner(p, r->partners, 0, true);
        put_stretches(p, r, s, put_readable_stretch);
        put_partner(p, r->partners, 0, false);
        put(p, "\n");
    }
    if (!successful) {
        put(p, "  ");
        put_partner(p, r->partners, 0, true);
        put_safe(p, r->original);
        put_partner(p, r->partners, 0, false);
        put(p, "\n");
    }
}

/* ---- The columns that follow the two texts ---- */

typedef struct {
    const char *name;
    double number; /* NAN for none */
    bool whole;
    const char *word; /* in place of the number */
} column;

enum { COLUMN_COUNT = 13 };

typedef struct {
    column items[COLUMN_COUNT];
} column_table;

static column_table columns_of(const buckler_attack_result *r)
{
    return (column_table){{
        {"original_score", .number = r->original_score},
        {"perturbed_score", .number = r->perturbed_score},
        {"original_output", r->original_label, .whole = true},
        {"perturbed_output", r->perturbed_label, .whole = true},
        {"ground_truth_output", r->true_label < 0 ? NAN : (double)r->true_label, .whole = true},
        {"num_queries", (double)r->queries, .whole = true},
        {"result_type", .word = attack_statuses[r->status].result_type},
        {"status", .word = attack_statuses[r->status].name},
        {"num_words", (double)r->words, .whole = true},
        {"num_words_changed", (double)r->changed_words, .whole = true},
        {"similarity", .number = r->similarity},
        {"guard_score", .number = r->guard_score},
        {"guard_queries", (double)r->guard_queries, .whole = true},
    }};
}

/* ---- JSON ---- */

void put_departures(page *p, const buckler_attacker *attacker)
{
    put_open(p, "departures", '[');
    for (size_t i = 0; buckler_attacker_departure(attacker, i); i++)
        put_string(p, nullptr, buckler_attacker_departure(attacker, i));
    put_close(p, ']');
}

void put_result_json(page *p, const shown_result *r)
{
    const buckler_attack_result *result = r->result;
    put_bytes(p, "original_text", r->original);
    put_bytes(p, "perturbed_text", str_of_text(result->perturbed));
    if (r->partners.texts) {
        put_string(p, FIXED_SIDE_KEY, r->partners.come_first ? "first" : "second");
        put_bytes(p, FIXED_TEXT_KEY, str_of_text(*r->partners.texts));
    }
    const column_table columns = columns_of(result);
    for (const column *c = columns.items; c < columns.items + COLUMN_COUNT; c++) {
        if (c->word)
            put_string(p, c->name, c->word);
        else if (c->whole && !isnan(c->number))
            put_integer(p, c->name, (uint64_t)c->number);
        else
            put_float(p, c->name, (float)c->number);
    }
    put_open(p, "edits", '[');
    FOR_EACH (e, result->edits, result->edit_count) {
        put_open(p, nullptr, '{');
        put_integer(p, "start", e->start);
        put_integer(p, "end", e->end);
        put_bytes(p, "word", str_slice(r->original, e->start, e->end));
        put_bytes(p, "replacement", str_of_text(e->replacement));
        put_close(p, '}');
    }
    put_close(p, ']');
    if (r->origin) {
        put_string(p, "run_id", r->origin->run_id);
        put_departures(p, r->origin->attacker);
    }
}

/* ---- CSV ---- */

#define JSON_SEMICOLON "\\u003b"

/* As TextAttack writes it, but with a space for each control character that is left. */
static void put_csv_stretch(page *p, str text, bool changed)
{
    bool in_marker = false;
    for (size_t at = 0; at < text.size;) {
        const size_t start = at;
        const int32_t c = utf8_next(text, &at);
        const bool control = is_display_control(c);
        if (in_marker != (changed && c != ' ' && !control))
            put(p, (in_marker = !in_marker) ? "[[" : "]]");
        const str written = c == '\n'              ? str_of("<SPLIT>")
                            : control && c != '\t' ? str_of(" ")
                                                   : str_slice(text, start, at);
        buffer_append(&p->text, written, &p->failure);
    }
    if (in_marker)
        put(p, "]]");
}

static bool looks_like_formula(str text)
{
    for (size_t at = 0; at < text.size;) {
        const int32_t c = utf8_next(text, &at);
        if (c == '\t' || !(is_whitespace(c) || c == '"'))
            return c == '\t' || c == '=' || c == '+' || c == '-' || c == '@' || c == U'＝' ||
                   c == U'＋' || c == U'－' || c == U'＠';
    }
    return false;
}

/* `semicolon` is how the cell spells one. */
static void put_quoted(page *p, str cell, const char *semicolon)
{
    put(p, "\"");
    for (size_t at = 0; at < cell.size; at++) {
        const str written = cell.data[at] == '"'   ? str_of("\"\"")
                            : cell.data[at] == ';' ? str_of(semicolon)
                                                   : str_slice(cell, at, at + 1);
        buffer_append(&p->text, written, &p->failure);
    }
    put(p, "\"");
}

/* Quotes a cell that was made on a page of its own, and frees that. */
static void put_page_as_cell(page *p, page *cell, const char *semicolon, const char *separator)
{
    page_check(cell, &p->failure);
    put_quoted(p, buffer_str(&cell->text), semicolon);
    put(p, "%s", separator);
    page_free(cell);
}

static void put_csv_pair(page *p, const shown_result *r, side s)
{
    for (int first = true; first >= false; first--) {
        put(p, first ? PAIR_FIRST_HEADING : "<SPLIT>" PAIR_SECOND_HEADING);
        if (first == r->partners.come_first)
            put_csv_stretch(p, str_of_text(*r->partners.texts), false);
        else
            put_stretches(p, r, s, put_csv_stretch);
    }
}

/* An apostrophe keeps a spreadsheet from running the text. Where the decimal mark is a comma,
 * spreadsheets also start a cell at each semicolon. */
static page text_cell(const shown_result *r, side s)
{
    page plain = {}, cell = {};
    if (r->partners.texts)
        put_csv_pair(&plain, r, s);
    else
        put_stretches(&plain, r, s, put_csv_stretch);
    page_check(&plain, &cell.failure);
    const str text = buffer_str(&plain.text);
    for (size_t at = 0; at < text.size; at++) {
        if ((at == 0 || text.data[at - 1] == ';') &&
            looks_like_formula(str_slice(text, at, text.size)))
            put(&cell, "'");
        buffer_append(&cell.text, str_slice(text, at, at + 1), &cell.failure);
    }
    page_free(&plain);
    return cell;
}

/* Empty if the reader gets the texts back from their own cells. */
static page exact_cell(const shown_result *r, const page *original, const page *perturbed)
{
    page cell = {};
    const attack_result meant = texts_of_result(r);
    buffer read[2] = {};
    attack_result decoded = {};
    if (attack_log_decode(buffer_str(&original->text), buffer_str(&perturbed->text), &read[0],
                          &read[1], &decoded, &cell.failure) &&
        !(same_original(&decoded, &meant) && same_perturbed(&decoded, &meant))) {
        put_open(&cell, nullptr, '[');
        put_bytes(&cell, nullptr, meant.original);
        put_bytes(&cell, nullptr, meant.perturbed);
        if (r->partners.texts) {
            put_bytes(&cell, nullptr, meant.original_second);
            put_bytes(&cell, nullptr, meant.perturbed_second);
        }
        put_close(&cell, ']');
    }
    array_free(&read[0]);
    array_free(&read[1]);
    return cell;
}

void put_csv_header(page *p)
{
    const column_table columns = columns_of(&(buckler_attack_result){});
    put(p, "\"original_text\",\"perturbed_text\",");
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        put(p, "\"%s\",", columns.items[i].name);
    put(p, "\"" EXACT_TEXTS_COLUMN "\",\"run_id\",\"origin\"\n");
}

void put_result_csv(page *p, const shown_result *r)
{
    const column_table columns = columns_of(r->result);
    page original = text_cell(r, SIDE_ORIGINAL), perturbed = text_cell(r, SIDE_PERTURBED);
    page exact = exact_cell(r, &original, &perturbed), origin = {};
    put_page_as_cell(p, &original, ";", ",");
    put_page_as_cell(p, &perturbed, ";", ",");
    for (const column *c = columns.items; c < columns.items + COLUMN_COUNT; c++) {
        if (c->word || isnan(c->number))
            put(p, "\"%s\"", c->word ?: "");
        else if (c->whole)
            put(p, "%.0f", c->number);
        else
            json_write_float(&p->text, (float)c->number, &p->failure);
        put(p, ",");
    }
    put_page_as_cell(p, &exact, JSON_SEMICOLON, ",");
    put(p, "\"%s\",", r->origin ? r->origin->run_id : "");
    if (r->origin)
        put(&origin, "{%s}", r->origin->members.text.items);
    put_page_as_cell(p, &origin, JSON_SEMICOLON, "");
}
