#include "cli/victim_labels.h"

#include <math.h>

#include "base/numbers.h"
#include "cli/flags.h"
#include "cli/terminal.h"

bool open_label_map(const options *o, const buckler_victim *victim, label_map **out, error *err)
{
    const buckler_victim_info *info = buckler_victim_describe(victim);
    return label_map_open(info->label_names, info->labels, option_text(o, &flag_label_map), out,
                          err);
}

void tally_add(tally *t, int truth, int predicted)
{
    t->labelled += truth != LABEL_NONE;
    t->correct += truth == predicted;
}

double tally_accuracy(tally t)
{
    return t.labelled > 0 ? (double)t.correct / (double)t.labelled : NAN;
}

interval tally_interval(tally t)
{
    const double accuracy = tally_accuracy(t);
    return interval_95(accuracy, accuracy * (1 - accuracy) / (double)t.labelled, t.labelled);
}

void warn_if_below_chance(tally t, const buckler_victim *victim, const char *input_name)
{
    const size_t labels = buckler_victim_describe(victim)->labels;
    if (t.correct * labels < t.labelled)
        warning("%s: an accuracy of %.1f%% on %zu text%s is below chance (%.1f%%). The labels may "
                "be another task's, or in another order than the model's: see --label-map",
                input_name, 100 * tally_accuracy(t), t.labelled, plural(t.labelled),
                100 / (double)labels);
}

size_t label_columns(const buckler_victim_info *victim)
{
    enum { WIDEST = 24 };
    size_t columns = 0;
    for (size_t i = 0; i < victim->labels; i++)
        columns = max_size(columns, strlen(victim->label_names[i]));
    return min_size(columns, WIDEST);
}
