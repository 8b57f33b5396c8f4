#include "cli/attack_summary.h"

#include <math.h>
#include <stdio.h>

enum { NAME_COLUMNS = 31, VALUE_COLUMNS = 9 };

const status_words attack_statuses[ATTACK_STATUS_COUNT] = {
    [BUCKLER_ATTACK_SUCCESSFUL] = {"successful", "Successful", nullptr},
    [BUCKLER_ATTACK_FAILED] = {"failed", "Failed", nullptr},
    [BUCKLER_ATTACK_OUT_OF_QUERIES] = {"budget_exhausted", "Failed", "Failed for lack of queries:"},
    [BUCKLER_ATTACK_OUT_OF_TIME] = {"time_exhausted", "Failed", "Failed for lack of time:"},
    [BUCKLER_ATTACK_SKIPPED] = {"skipped", "Skipped", nullptr},
    [BUCKLER_ATTACK_NO_WORDS] = {"no_words", "Skipped", "Left out, without words:"},
    [BUCKLER_ATTACK_UNLABELLED] = {"unlabelled", "Skipped", "Left out, without a label:"},
    [BUCKLER_ATTACK_TOO_LONG] = {"too_long", "Skipped", "Left out, as too long:"},
};

static void mean_add(running_mean *m, double value)
{
    m->count += !isnan(value);
    m->sum += isnan(value) ? 0 : value;
}

static double mean_of(running_mean m)
{
    return m.count > 0 ? m.sum / (double)m.count : NAN;
}

static double percent(size_t part, size_t whole)
{
    return mean_of((running_mean){whole, 100 * (double)part});
}

void totals_add(attack_totals *t, const buckler_attack_result *r)
{
    t->rows++;
    t->by_status[r->status]++;
    t->put_right += r->status == BUCKLER_ATTACK_SKIPPED && r->original_label != r->true_label &&
                    r->perturbed_label == r->true_label;
    if (r->status <= BUCKLER_ATTACK_SKIPPED) {
        mean_add(&t->words, (double)r->words);
        usual_answers_add(&t->usual, r->true_label, r->original_label);
    }
    if (r->status < BUCKLER_ATTACK_SKIPPED)
        mean_add(&t->queries, (double)r->queries);
    if (r->status == BUCKLER_ATTACK_SUCCESSFUL) {
        mean_add(&t->changed_percent, percent(r->changed_words, r->words));
        mean_add(&t->similarity, r->similarity);
    }
}

tally totals_accuracy(const attack_totals *t)
{
    return (tally){.labelled = t->words.count, .correct = t->queries.count};
}

typedef struct {
    const char *line, *key;
    double value; /* NAN where there is nothing to average */
    int decimals;
    const char *unit;
} summary_figure;

enum { FIGURE_COUNT = 10, MOST_LINES = FIGURE_COUNT + ATTACK_STATUS_COUNT };

static summary_figure figure_at(const attack_totals *t, size_t index)
{
    const tally before = totals_accuracy(t);
    const size_t successful = t->by_status[BUCKLER_ATTACK_SUCCESSFUL];
    const size_t failed = before.correct - successful, skipped = before.labelled - before.correct;
    const summary_figure all[FIGURE_COUNT] = {
        {"Number of successful attacks:", "successful_attacks", (double)successful, 0, ""},
        {"Number of failed attacks:", "failed_attacks", (double)failed, 0, ""},
        {"Number of skipped attacks:", "skipped_attacks", (double)skipped, 0, ""},
        {"Original accuracy:", "original_accuracy", percent(before.correct, before.labelled), 2,
         "%"},
        {"Accuracy under attack:", "accuracy_under_attack",
         percent(failed + t->put_right, before.labelled), 2, "%"},
        {"Attack success rate:", "attack_success_rate", percent(successful, before.correct), 2,
         "%"},
        {"Average perturbed word %:", "perturbed_word_percent", mean_of(t->changed_percent), 2,
         "%"},
        {"Average num. words per input:", "words_per_input", mean_of(t->words), 2, ""},
        {"Avg num queries:", "queries", mean_of(t->queries), 2, ""},
        {"Average sentence similarity:", "similarity", mean_of(t->similarity), 3, ""},
    };
    return all[index];
}

static void put_rule(page *p)
{
    static const char dashes[] = "---------------------------------";
    put(p, "+%.*s+%.*s+\n", NAME_COLUMNS, dashes, VALUE_COLUMNS + 2, dashes);
}

typedef struct {
    const char *name;
    char value[64];
} summary_line;

/* The figures, and then the counts that TextAttack lacks, unless they are zero. */
static size_t list_lines(const attack_totals *t, summary_line lines[MOST_LINES])
{
    size_t count = 0;
    for (; count < FIGURE_COUNT; count++) {
        const summary_figure f = figure_at(t, count);
        lines[count] = (summary_line){f.line, "n/a"};
        if (!isnan(f.value))
            snprintf(lines[count].value, sizeof lines->value, "%.*f%s", f.decimals, f.value,
                     f.unit);
    }
    for (size_t s = 0; s < ATTACK_STATUS_COUNT; s++)
        if (attack_statuses[s].line && t->by_status[s] > 0) {
            lines[count].name = attack_statuses[s].line;
            snprintf(lines[count++].value, sizeof lines->value, "%zu", t->by_status[s]);
        }
    return count;
}

void put_summary_table(page *p, const attack_totals *t)
{
    summary_line lines[MOST_LINES];
    put_rule(p);
    put(p, "| %-*s | %*s |\n", NAME_COLUMNS - 2, "Attack Results", VALUE_COLUMNS, "");
    put_rule(p);
    for (size_t i = 0, count = list_lines(t, lines); i < count; i++)
        put(p, "| %-*s | %-*s |\n", NAME_COLUMNS - 2, lines[i].name, VALUE_COLUMNS, lines[i].value);
    put_rule(p);
}

void report_summary(report *r, const attack_totals *t)
{
    summary_line lines[MOST_LINES];
    report_table_begin(r, "Attack results|");
    for (size_t i = 0, count = list_lines(t, lines); i < count; i++) {
        report_cell(r, "%.*s", (int)strcspn(lines[i].name, ":"), lines[i].name);
        report_cell(r, "%s", lines[i].value);
    }
    report_table_end(r);
}

void put_summary_json(page *p, const attack_totals *t)
{
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        put_number(p, figure_at(t, i).key, figure_at(t, i).value);
    put_open(p, "statuses", '{');
    for (size_t s = 0; s < ATTACK_STATUS_COUNT; s++)
        put_integer(p, attack_statuses[s].name, t->by_status[s]);
    put_close(p, '}');
}
