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

void usual_answers_add(usual_answers *u, int truth, int predicted)
{
    if (truth < 0 || truth >= MOST_WATCHED_LABELS)
        return;
    struct label_vote *v = &u->of[truth];
    if (v->lead == 0)
        v->answer = predicted;
    v->lead = predicted == v->answer ? v->lead + 1 : v->lead - 1;
    v->rows++;
}

/* The other label that most of its rows surely got, or LABEL_NONE. */
static int mistaken_for(const usual_answers *u, int label, size_t labels)
{
    enum { FEWEST_ROWS = 5 };
    const struct label_vote *v = &u->of[label];
    const bool is_other = v->answer != label && v->answer >= 0 && (size_t)v->answer < labels;
    return is_other && v->rows >= FEWEST_ROWS && 2 * v->lead > v->rows ? v->answer : LABEL_NONE;
}

/* A weak model takes a rare label for a common one. Only another order leads back in a ring. */
static bool is_in_ring(const usual_answers *u, int label, size_t labels)
{
    int at = label;
    for (size_t step = 0; step < labels && at != LABEL_NONE; step++)
        if ((at = mistaken_for(u, at, labels)) == label)
            return true;
    return false;
}

static void warn_of_ring(const usual_answers *u, const buckler_victim_info *victim,
                         const char *input_name)
{
    const size_t labels = min_size(victim->labels, MOST_WATCHED_LABELS);
    size_t count = 0;
    int first = LABEL_NONE;
    for (int label = 0; (size_t)label < labels; label++)
        if (is_in_ring(u, label, labels) && count++ == 0)
            first = label;
    if (count > 0)
        warning("%s: %zu labels mostly get one another as the answer, as %s gets %s. They may be "
                "in another order than the model's: see --label-map",
                input_name, count, victim->label_names[first],
                victim->label_names[u->of[first].answer]);
}

void warn_of_label_order(tally t, const usual_answers *u, const buckler_victim *victim,
                         const char *input_name)
{
    const buckler_victim_info *info = buckler_victim_describe(victim);
    if (t.correct * info->labels < t.labelled)
        warning("%s: an accuracy of %.1f%% on %zu text%s is below chance (%.1f%%). The labels may "
                "be another task's, or in another order than the model's: see --label-map",
                input_name, 100 * tally_accuracy(t), t.labelled, plural(t.labelled),
                100 / (double)info->labels);
    else
        warn_of_ring(u, info, input_name);
}

size_t label_columns(const buckler_victim_info *victim)
{
    enum { WIDEST = 24 };
    size_t columns = 0;
    for (size_t i = 0; i < victim->labels; i++)
        columns = max_size(columns, strlen(victim->label_names[i]));
    return min_size(columns, WIDEST);
}
