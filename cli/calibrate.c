#include <math.h>

#include "calibrate/threshold.h"
#include "cli/destination.h"
#include "cli/flags.h"
#include "cli/input.h"
#include "cli/lessons.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "io/decimal.h"

static const flag flag_fpr = {
    .name = "fpr",
    .kind = FLAG_NUMBER,
    .argument = "RATE",
    .help = "the share of clean texts that may be flagged",
    .fallback = "0.05",
};
static const flag flag_guard_output = {
    .name = "output",
    .argument = "FILE",
    .help = "write the guard file, for --guard",
};

static const flag flag_attacks = {
    .name = "attacks",
    .argument = "LOG",
    .help = "attacks on this victim, for a detector that learns from them. May be repeated",
    .repeatable = true,
};

/* Without a guard, what the detector has learned is lost. */
static bool check_lessons(const options *o, const buckler_method *method, error *err)
{
    const bool taught = option_given(o, &flag_guard);
    if (option_given(o, &flag_attacks) && !method->takes_attacks)
        return FAIL(err, ERROR_USAGE, "%s learns nothing from --attacks", method->name);
    if (option_given(o, &flag_training_set) && !method->needs_training)
        return FAIL(err, ERROR_USAGE, "%s learns nothing from --train", method->name);
    if (method->needs_attacks && !taught && !option_given(o, &flag_attacks))
        return FAIL(err, ERROR_USAGE, "%s learns from attacks: add --attacks LOG", method->name);
    if ((method->needs_attacks || method->needs_training) && !taught &&
        !option_given(o, &flag_guard_output))
        return FAIL(err, ERROR_USAGE, "%s keeps what it learns in a guard: add --output FILE",
                    method->name);
    return check_training_set(o, method, err);
}

static bool teach(const options *o, const models *m, error *err)
{
    if (option_given(o, &flag_training_set) && !teach_training_set(o, m, err))
        return false;
    if (!option_given(o, &flag_attacks))
        return true;
    eval_corpus c = {};
    const char *fixed = option_given(o, &flag_pair_column) || option_given(o, &flag_pair)
                            ? option_text(o, &flag_fixed) ?: "second"
                            : nullptr;
    const bool ok = corpus_read(&c, o, &flag_attacks, fixed, m, err) &&
                    (c.pairs.count > 0 || FAIL(err, ERROR_INPUT, "no attack fools this victim")) &&
                    teach_attacks(m->detector, &c, c.pairs.items, c.pairs.count, err);
    corpus_free(&c);
    return ok;
}

static void put_json(page *p, const buckler_calibration *c, double previous)
{
    put_open(p, nullptr, '{');
    put_number(p, "threshold", c->threshold);
    put_number(p, "fpr", c->fpr);
    put_integer(p, "texts", c->texts);
    put_number(p, "previous_threshold", previous);
    put_close(p, '}');
    put(p, "\n");
}

static void put_readable(page *p, const buckler_calibration *c, double previous)
{
    put(p, "threshold %.4f", c->threshold);
    if (!isnan(previous))
        put(p, " (was %.4f)", previous);
    put(p, " flags %.1f%% of %zu clean texts\n", 100 * c->fpr, c->texts);
}

static bool print_calibration(const options *o, const models *m, const buckler_calibration *c,
                              error *err)
{
    const buckler_detector_info *detector = buckler_detector_describe(m->detector);
    const double previous = detector->has_threshold ? detector->threshold : NAN;
    page p = {};
    (option_given(o, &flag_json) ? put_json : put_readable)(&p, c, previous);
    if (!page_print(&p, err))
        return false;
    const char *guard = option_text(o, &flag_guard_output);
    if (guard)
        note("wrote the guard: give detect the same models and --guard %s", guard);
    else
        note("no guard was written: add --output FILE, or give detect the same flags and "
             "--threshold %s",
             decimal_format(c->threshold, false).text);
    return true;
}

static bool choose_threshold(const options *o, const input *in, const models *m, error *err)
{
    const char *guard = option_text(o, &flag_guard_output);
    progress texts = progress_start("texts");
    const buckler_progress callback = progress_callback(&texts);
    buffer interim = {};
    buckler_calibration calibration;
    buckler_error cause;
    const bool ok =
        (!guard || interim_name(guard, &interim, err)) &&
        succeeded(buckler_calibrate_pairs(m->detector, in->texts.items, input_partners(in, 0),
                                          in->texts.count, option_number(o, &flag_fpr),
                                          interim.items, &callback, &calibration, &cause),
                  &cause, err) &&
        (!guard || deliver_result(o, interim.items, guard, err)) &&
        print_calibration(o, m, &calibration, err);
    array_free(&interim);
    return ok;
}

static bool calibrate(const options *o, input *in, models *m, error *err)
{
    const double fpr = option_number(o, &flag_fpr);
    const char *guard = option_text(o, &flag_guard_output);
    if (guard && strcmp(guard, "-") == 0)
        return FAIL(err, ERROR_USAGE, "found - for --output, expected the name of a guard file");
    detector_choice choice;
    if (!fpr_check(fpr, MOST_ROWS, err) ||
        !read_detector_choice(o, option_text(o, &flag_detector), &choice, err) ||
        !check_lessons(o, choice.method, err) || !input_open(in, o, err) ||
        (guard && !check_destination(o, guard, err)))
        return false;
    if (input_is_typed(in))
        note("type a clean text on each line, and Ctrl-D to finish");
    if (!input_read_all(in, err))
        return false;
    if (!fpr_check(fpr, in->texts.count, err))
        return FAIL_AT(err, "%s", input_name(in));
    return (!option_given(o, &flag_answer_cache) || open_cache(m, o, err)) &&
           open_detector(m, o, err) && teach(o, m, err) && choose_threshold(o, in, m, err);
}

static bool run(const options *o, error *err)
{
    input in = {};
    models m = {};
    const bool ok = calibrate(o, &in, &m, err);
    models_close(&m);
    input_close(&in);
    return ok;
}

const command calibrate_command = {
    .name = "calibrate",
    .summary = "choose a victim's threshold from clean texts",
    .operands = "[TEXT...]",
    .description =
        "Scores clean texts, and chooses the highest threshold that flags at most the share --fpr "
        "of them. With --output, the default detector first learns from them, which makes it much "
        "stronger. Use a few hundred texts like those that the victim will meet. A threshold that "
        "these models already have, or that --threshold or --guard gives, is shown for comparison.",
    .example = "--victim ./my-model --input clean.csv --output guard.json",
    .groups =
        GROUPS(OWN_FLAGS(&flag_fpr, &flag_victim, &flag_label, &flag_detector, &flag_threshold,
                         &flag_guard, &flag_answer_cache),
               &masking_flags,
               (&(const flag_group){"Learning", FLAGS(&flag_attacks, &flag_training_set,
                                                      &flag_word_vectors, &flag_label_map)}),
               &input_flags, &edited_pair_flags,
               (&(const flag_group){"Output", FLAGS(&flag_json, &flag_guard_output, &flag_force)}),
               &runtime_flags),
    .run = run,
};
