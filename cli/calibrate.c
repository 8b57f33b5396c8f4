#include <math.h>

#include "calibrate/threshold.h"
#include "cli/flags.h"
#include "cli/input.h"
#include "cli/output.h"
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

static void put_json(page *p, const buckler_calibration *c, double previous)
{
    put_open(p, NULL, '{');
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
    page p = {0};
    (option_given(o, &flag_json) ? put_json : put_readable)(&p, c, previous);
    if (!page_print(&p, err))
        return false;
    const char *guard = option_text(o, &flag_guard_output);
    if (guard)
        note("wrote the guard: give detect the same models and --guard %s", guard);
    else
        note("no guard was written: add --output FILE, or give detect --threshold %s",
             decimal_format(c->threshold, false).text);
    return true;
}

static bool calibrate(const options *o, input *in, models *m, error *err)
{
    const double fpr = option_number(o, &flag_fpr);
    const char *guard = option_text(o, &flag_guard_output);
    if (guard && strcmp(guard, "-") == 0)
        return FAIL(err, ERROR_USAGE, "found - for --output, expected the name of a guard file");
    if (!fpr_check(fpr, MOST_ROWS, err) || !input_open(in, o, err) ||
        (guard && !check_destination(o, guard, err)))
        return false;
    if (input_is_typed(in))
        note("type a clean text on each line, and Ctrl-D to finish");
    if (!input_read_all(in, err))
        return false;
    if (!fpr_check(fpr, in->texts.count, err))
        return FAIL_AT(err, "%s", input_name(in));
    if (!open_detector(m, o, err))
        return false;

    progress texts = progress_start("texts");
    const buckler_progress callback = progress_callback(&texts);
    buckler_calibration calibration;
    buckler_error cause;
    return succeeded(buckler_calibrate_pairs(m->detector, in->texts.items, input_partners(in, 0),
                                             in->texts.count, fpr, guard, &callback, &calibration,
                                             &cause),
                     &cause, err) &&
           print_calibration(o, m, &calibration, err);
}

static bool run(const options *o, error *err)
{
    input in = {0};
    models m = {0};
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
        "of them. Use a few hundred texts like those that the victim will meet, since scores "
        "depend on length and domain. A threshold that these models already have, or that "
        "--threshold or --guard gives, is shown for comparison.",
    .example = "--victim ./my-model --input clean.csv --output guard.json",
    .groups =
        GROUPS(OWN_FLAGS(&flag_fpr, &flag_victim, &flag_label, &flag_mlm, &flag_detector,
                         &flag_threshold, &flag_guard),
               &input_flags, &edited_pair_flags,
               (&(const flag_group){"Output", FLAGS(&flag_json, &flag_guard_output, &flag_force)}),
               &runtime_flags),
    .run = run,
};
