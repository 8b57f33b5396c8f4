#include "cli/attack_resume.h"

#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

#include "cli/attack_report.h"
#include "cli/attack_text_flags.h"
#include "cli/resume.h"
#include "io/attack_pairs.h"
#include "io/cell.h"
#include "io/file.h"

bool describe_origin(const job *j, const buckler_attacker *attacker, const flag *const *files,
                     bool csv, attack_origin *out, error *err)
{
    out->attacker = attacker;
    put_run(&out->members, j->options, &j->models);
    put_departures(&out->members, attacker);

    page p = {}; /* the input may differ too, as each of its rows is compared */
    put_deciding_run(&p, j->options, &j->models,
                     FLAGS(&flag_input, &flag_limit, &flag_summary, &flag_report, &flag_plots));
    put_departures(&p, attacker);
    uint64_t hash = XXH3_64bits_withSeed(p.text.items, p.text.count, csv) ^
                    buckler_attacker_lexicon_fingerprint(attacker);
    const bool ok = page_check(&out->members, err) && page_check(&p, err) &&
                    hash_files(j->options, files, &hash, err);
    snprintf(out->run_id, sizeof out->run_id, "%016" PRIx64, hash);
    page_free(&p);
    return ok;
}

static bool measure_whole_rows(const char *path, output_extent *whole, error *err)
{
    str bytes;
    if (!file_map(path, &bytes, err))
        return false;
    *whole = whole_rows(bytes);
    file_unmap(&bytes);
    return true;
}

static bool read_count(const attack_log *log, const char *column, size_t *count)
{
    const double value = cell_number(attack_log_cell(log, column));
    const bool valid = value >= 0 && value < 0x1p53;
    *count = valid ? (size_t)value : 0;
    return valid;
}

static int read_label(const attack_log *log, const char *column)
{
    size_t label;
    return read_count(log, column, &label) && label <= INT32_MAX ? (int)label : LABEL_NONE;
}

static bool read_result(const attack_log *log, buckler_attack_result *r)
{
    *r = (buckler_attack_result){
        .true_label = read_label(log, "ground_truth_output"),
        .original_label = read_label(log, "original_output"),
        .perturbed_label = read_label(log, "perturbed_output"),
        .similarity = (float)cell_number(attack_log_cell(log, "similarity")),
    };
    size_t status = 0;
    while (status < ATTACK_STATUS_COUNT &&
           !str_is(attack_log_cell(log, "status"), attack_statuses[status].name))
        status++;
    r->status = (buckler_attack_status)status;
    return status < ATTACK_STATUS_COUNT && read_count(log, "num_queries", &r->queries) &&
           read_count(log, "num_words", &r->words) &&
           read_count(log, "num_words_changed", &r->changed_words);
}

static bool is_current_row(const input *in, const attack_log *log, const attack_result *r)
{
    const int label =
        input_has_labels(in) ? in->rows.items[0].label : read_label(log, "original_output");
    attack_result current = {.original = str_of_text(in->texts.items[0])};
    const buckler_partners partners = input_partners(in, 0);
    if (partners.texts)
        add_fixed_side(&current, str_of_text(*partners.texts), partners.come_first);
    return same_original(r, &current) && label == read_label(log, "ground_truth_output");
}

#define CANNOT_RESUME(err, log, cause, ...)                                                        \
    FAIL(err, ERROR_IO, "%s: cannot resume: " cause "; --force starts anew", attack_log_name(log), \
         ##__VA_ARGS__)

static bool replay_row(job *j, attack_log *log, const attack_origin *origin, attack_totals *totals,
                       error *err)
{
    input *in = &j->input;
    const attack_result *r;
    buckler_attack_result result;
    if (!attack_log_next(log, &r, err))
        return false;
    if (totals->rows == 0 && !(r && str_is(attack_log_cell(log, "run_id"), origin->run_id)))
        return CANNOT_RESUME(err, log, "it was made with other options, models or lexicons");
    if (!r || !read_result(log, &result))
        return CANNOT_RESUME(err, log, "its result %zu is damaged", totals->rows + 1);
    totals_add(totals, &result);
    const shown_result shown = {.result = &result,
                                .victim = buckler_victim_describe(j->models.victim),
                                .number = in->skipped + totals->rows};
    if (!details_add(totals->details, &shown, r, err))
        return false;
    const bool had_more = !in->ended;
    if (had_more && !input_read_batch(in, 1, err))
        return false;
    if (!had_more || in->texts.count == 0)
        return CANNOT_RESUME(err, log, "it has more rows than this run would attack");
    return is_current_row(in, log, r) ||
           CANNOT_RESUME(err, log, "its row %zu is not row %zu of %s", r->number,
                         in->rows.items[0].number, input_name(in));
}

static bool replay(job *j, const char *path, const attack_origin *origin, attack_totals *totals,
                   output_extent *kept, error *err)
{
    attack_log *log = nullptr;
    bool ok = measure_whole_rows(path, kept, err) &&
              (kept->rows == 0 || attack_log_open(path, (file_form){}, &log, err));
    while (ok && totals->rows < kept->rows)
        ok = replay_row(j, log, origin, totals, err);
    attack_log_close(log);
    return ok;
}

/* The labels of the rows before it are not read. */
static bool skip_to_offset(job *j, const label_map *labels, error *err)
{
    const bool ok = input_start(&j->input, option_integer(j->options, &flag_offset), err);
    j->input.labels = labels;
    return ok;
}

bool resume_or_start(job *j, const label_map *labels, const attack_origin *origin,
                     attack_totals *totals, error *err)
{
    const options *o = j->options;
    const bool forced = option_given(o, &flag_force);
    const bool may_resume = option_given(o, &flag_output) &&
                            (!forced || o->operands.count > 0 || input_is_file(&j->input));
    buffer path = {};
    output_extent kept = {};
    bool ok = skip_to_offset(j, labels, err) && (!may_resume || partial_name(o, &path, err));
    if (ok && may_resume && is_file(path.items) &&
        !replay(j, path.items, origin, totals, &kept, err)) {
        kept = (output_extent){};
        details_free(totals->details);
        *totals = (attack_totals){.details = totals->details};
        input_close(&j->input);
        j->input = (input){};
        ok = forced && input_open(&j->input, o, err) && skip_to_offset(j, labels, err);
    }
    /* The rows show whose they are, unless the very first is torn. */
    ok = ok && output_resume(&j->output, o, kept, strtoull(origin->run_id, nullptr, 16), err);
    if (ok)
        note_resumption(kept, path.items);
    j->done = kept.rows;
    array_free(&path);
    return ok;
}
