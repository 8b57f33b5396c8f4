#include "cli/attack_text.h"

#include <unistd.h>

#include "base/each.h"
#include "base/parcel.h"
#include "cli/attack_report.h"
#include "cli/attack_resume.h"
#include "cli/attack_rows.h"
#include "cli/attack_text_flags.h"
#include "cli/cluster/ranks.h"
#include "cli/cluster/roll_call.h"
#include "cli/destination.h"
#include "cli/shard.h"
#include "cli/terminal.h"
#include "cli/victim_labels.h"
#include "io/records.h"

static const flag *const deciding_files[] = {&flag_synonyms, &flag_stop_words, &flag_guard,
                                             nullptr};

typedef struct {
    buckler_recipe recipe;
    buckler_attacker *attacker;
    label_map *labels;
    attack_origin origin;
    attack_totals totals;
    bool csv;
    bool stdout_has_data; /* and so is no place for the summary */
} attack_state;

/* ---- Opening ---- */

static bool is_guarded(const options *o)
{
    return option_given(o, &flag_guard) || option_given(o, &flag_threshold) ||
           option_given(o, &flag_detector);
}

static bool wants_csv(const options *o)
{
    ARRAY_EACH (g, &o->given)
        if (g->flag == &flag_output)
            return strcmp(g->spelling, LOG_TO_CSV) == 0 || format_of_path(g->value) == FORMAT_CSV;
    return false;
}

/* For a recipe that only reports similarity. It goes on if the default encoder cannot be had. */
static bool open_optional_embedder(job *j, const buckler_options *runtime, error *err)
{
    const char *name = embedder_name(j->options);
    if (!name || open_model(&j->models, MODEL_EMBEDDER, name, runtime, err))
        return true;
    if (option_given(j->options, &flag_embedder))
        return false;
    warning("similarity is not measured: %s", err->message);
    return true;
}

static bool open_models(job *j, buckler_recipe recipe, error *err)
{
    const options *o = j->options;
    const buckler_options runtime = runtime_options(o);
    models *m = &j->models;
    return (is_guarded(o) ? open_detector(m, o, err)
                          : open_victim(m, o, &flag_victim, &runtime, err)) &&
           open_recipe_models(m, o, recipe, option_text(o, &flag_mlm), err) &&
           (recipe.needs_embedder || open_optional_embedder(j, &runtime, err));
}

/* By the victim's own names, whatever --label-map says of the input's. */
static bool read_target(const char *given, const buckler_victim *victim, int *target, error *err)
{
    const buckler_victim_info *info = buckler_victim_describe(victim);
    label_map *names;
    if (!label_map_open(info->label_names, info->labels, nullptr, &names, err))
        return false;
    const bool known = label_map_class(names, str_of(given), target, err) && *target != LABEL_NONE;
    label_map_close(names);
    return known ||
           FAIL(err, ERROR_USAGE, "--target is '%s', expected a label such as %s, or 0 to %zu",
                given, info->label_names[0], info->labels - 1);
}

static bool open_attacker(job *j, attack_state *s, error *err)
{
    const options *o = j->options;
    const char *target = option_text(o, &flag_target);
    buckler_attack_options chosen = read_attack_options(o, s->recipe.name, &j->models);
    chosen.has_target = target;
    buckler_error cause;
    if ((target && !read_target(target, j->models.victim, &chosen.target, err)) ||
        !succeeded(buckler_attacker_open(j->models.victim, &chosen, &s->attacker, &cause), &cause,
                   err))
        return false;
    const char *departure;
    for (size_t i = 0; (departure = buckler_attacker_departure(s->attacker, i)); i++)
        note_departure(s->recipe.name, departure);
    return true;
}

static bool open_attack(job *j, error *err)
{
    attack_state *s = j->state;
    const options *o = j->options;
    const char *summary = option_text(o, &flag_summary);
    if (is_leader() &&
        ((summary && !check_destination(o, summary, err)) || !report_check_destination(o, err)))
        return false;
    return open_models(j, s->recipe, err) && open_attacker(j, s, err) &&
           ranks_compare_models(o, &j->models, deciding_files, err) &&
           ranks_compare_hashes("lexicons", buckler_attacker_lexicon_fingerprint(s->attacker), err);
}

static bool resume_attack(job *j, error *err)
{
    attack_state *s = j->state;
    const options *o = j->options;
    const bool recorded =
        option_given(o, &flag_summary) || option_given(o, &flag_output) || report_is_wanted(o);
    if (!open_label_map(o, j->models.victim, &s->labels, err) ||
        (recorded && !describe_origin(j, s->attacker, deciding_files, s->csv, &s->origin, err)) ||
        !resume_or_start(j, s->labels, &s->origin, &s->totals, err))
        return false;
    j->output.json &= !s->csv;
    if (s->csv && s->totals.rows == 0)
        put_csv_header(&j->output.page);
    s->stdout_has_data = option_given(o, &flag_json) ||
                         (option_given(o, &flag_output) && !output_is_file(&j->output));
    return true;
}

/* ---- Attacking ---- */

static bool write_results(job *j, batch b, str *results, error *err)
{
    attack_state *s = j->state;
    if (!b.labelled && s->totals.rows == 0 && option_given(j->options, &flag_input))
        note("%s has no labels, so the victim's own answers are attacked", input_name(&j->input));
    const buckler_victim_info *victim = buckler_victim_describe(j->models.victim);
    const bool to_file = output_is_file(&j->output),
               recorded = option_given(j->options, &flag_output);
    page shown = {.colour = !s->stdout_has_data && wants_colour(STDOUT_FILENO)};
    bool ok = true;
    buckler_attack_result result;
    for (size_t i = 0; ok && i < b.count && (ok = take_result(results, &j->scratch, &result, err));
         i++) {
        const shown_result r = {str_of_text(b.texts[i]),
                                &result,
                                victim,
                                .number = b.first + i + 1,
                                .origin = recorded && s->totals.rows == 0 ? &s->origin : nullptr,
                                .partners = batch_slice(b, i, i + 1).partners};
        (s->csv           ? put_result_csv
         : j->output.json ? put_result_json
                          : put_result_readable)(row_begin(&j->output), &r);
        row_end(&j->output, &j->models);
        if (to_file && s->stdout_has_data) {
            put_open(&shown, nullptr, '{');
            put_result_json(&shown, &r);
            put(&shown, "}\n");
        } else if (to_file) {
            put_result_readable(&shown, &r);
            put(&shown, "\n");
        }
        totals_add(&s->totals, &result);
        const attack_result texts = texts_of_result(&r);
        ok = details_add(s->totals.details, &r, &texts, err);
    }
    ok = ok && output_flush(&j->output, err) &&
         page_write(&shown, STDOUT_FILENO, "standard output", err);
    page_free(&shown);
    return ok;
}

static bool attack_batch(const job *j, batch b, arena *scratch, buffer *parcel, error *err)
{
    const attack_state *s = j->state;
    const int *labels = batch_labels(b, scratch, err);
    buckler_attack_result *results = arena_alloc(scratch, b.count, sizeof *results, err);
    const buckler_attack_rows rows = {b.texts, b.labelled ? labels : nullptr, b.count, b.first,
                                      .partners = b.partners};
    buckler_error cause;
    if (!labels || !results ||
        !succeeded(buckler_attack(s->attacker, &rows, results, &cause), &cause, err))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < b.count; i++)
        ok = put_result(parcel, &results[i], err);
    buckler_attack_results_release(results, b.count);
    return ok;
}

/* No more rows at once than could all succeed, so that one process reads none past --successes. */
static size_t rows_wanted(const job *j)
{
    const attack_state *s = j->state;
    const size_t goal = option_integer(j->options, &flag_successes) ?: SIZE_MAX;
    return goal - min_size(goal, s->totals.by_status[BUCKLER_ATTACK_SUCCESSFUL]);
}

/* ---- Summing up ---- */

static void warn_of_labels(const job *j)
{
    const attack_state *s = j->state;
    if (!option_given(j->options, &flag_target)) /* where skipping does not mean a wrong answer */
        warn_of_label_order(totals_accuracy(&s->totals), &s->totals.usual, j->models.victim,
                            input_name(&j->input));
}

static bool print_summary(const options *o, const attack_state *s, error *err)
{
    if (s->totals.rows == 0 || (s->totals.rows == 1 && !option_given(o, &flag_input)))
        return true;
    page p = {};
    put_summary_table(&p, &s->totals);
    const bool ok = s->stdout_has_data ? page_write(&p, STDERR_FILENO, "standard error", err)
                                       : page_write(&p, STDOUT_FILENO, "standard output", err);
    page_free(&p);
    return ok;
}

static bool write_summary(const options *o, const attack_state *s, error *err)
{
    const char *path = option_text(o, &flag_summary);
    if (!path)
        return true;
    page p = {};
    put_open(&p, nullptr, '{');
    put_summary_json(&p, &s->totals);
    put(&p, ", %s}\n", s->origin.members.text.items);
    const bool ok = page_check(&p, err) && write_result(o, path, buffer_str(&p.text), err);
    page_free(&p);
    return ok;
}

/* The work is done, so the files are written even if the table cannot be shown. */
static bool sum_up(const options *o, const attack_state *s, error *err)
{
    const bool shown = print_summary(o, s, err);
    return write_summary(o, s, err) &&
           write_attack_report(o, s->recipe.name, &s->origin, &s->totals, err) && shown;
}

/* The options that the run goes by, and records. Without a guard, the detector's defaults are not
 * among them, and BAE has a masked LM of its own. */
static bool settle_options(options *o, const options *given, buckler_recipe recipe, error *err)
{
    const bool guarded = is_guarded(given);
    for (size_t i = 0; i < given->known.count; i++) {
        const flag *f = given->known.items[i];
        const bool idle = f == &flag_mlm && !recipe.needs_mlm;
        if ((guarded || !idle) && !array_push(&o->known, f, err))
            return false;
    }
    for (size_t i = 0; i < given->given.count; i++)
        if (!array_push(&o->given, given->given.items[i], err))
            return false;
    return !recipe.needs_mlm || guarded || option_given(o, &flag_mlm) ||
           array_push(&o->given,
                      ((given_flag){&flag_mlm, BUCKLER_DEFAULT_BAE_MLM, flag_mlm.name, nullptr}),
                      err);
}

/* Or the attack would seem to be adaptive, and not be. */
static bool check_guard_flags(const options *o, error *err)
{
    for (const flag *const *f = FLAGS(&flag_fills, &flag_mask_rate, &flag_mlm_precision); *f; f++)
        if (option_given(o, *f) && !is_guarded(o))
            return FAIL(err, ERROR_USAGE,
                        "--%s is a detector's, and needs --guard, --threshold or --detector",
                        (*f)->name);
    return true;
}

static bool check_file_names(const options *o, error *err)
{
    const char *results = option_text(o, &flag_output);
    if (results && str_ends_with(str_of(results), ".gz"))
        return FAIL(err, ERROR_USAGE, "--output is %s, but results are not compressed", results);
    return check_apart(o, &flag_output, deciding_files, err) &&
           check_apart(o, &flag_summary, deciding_files, err) &&
           check_apart(o, &flag_output, FLAGS(&flag_summary), err);
}

bool attack_texts(const options *given, buckler_recipe recipe, error *err)
{
    static const answerer how = {
        "attacking",
        1024,
        open_attack,
        .sum_up = warn_of_labels,
        .work = attack_batch,
        .write = write_results,
        .resume = resume_attack,
        .rows_wanted = rows_wanted,
    };
    attack_details details = {};
    attack_state s = {.recipe = recipe,
                      .totals.details = report_is_wanted(given) ? &details : nullptr,
                      .csv = wants_csv(given)};
    options o = {.command = given->command, .operands = given->operands};
    const bool ok = check_file_names(given, err) && check_guard_flags(given, err) &&
                    refuse_with_shard(given, FLAGS(&flag_successes),
                                      "no shard knows how many came before it", err) &&
                    settle_options(&o, given, recipe, err) && answer_texts(&o, &how, &s, err) &&
                    (!is_leader() || sum_up(&o, &s, err));
    details_free(&details);
    buckler_attacker_close(s.attacker);
    label_map_close(s.labels);
    page_free(&s.origin.members);
    array_free(&o.known);
    array_free(&o.given);
    return ok;
}
