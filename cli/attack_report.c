#include "cli/attack_report.h"

#include "base/each.h"
#include "base/numbers.h"
#include "cli/flags.h"

/* The texts of a pair are shown as one. */
static bool keep_text(attack_details *d, str first, str second, str *out, error *err)
{
    buffer both = {};
    const bool ok = buffer_append(&both, first, err) &&
                    (!second.data || (buffer_append(&both, str_of("  |  "), err) &&
                                      buffer_append(&both, second, err))) &&
                    (out->data = arena_copy(&d->memory, buffer_str(&both), err));
    out->size = both.count;
    array_free(&both);
    return ok;
}

/* The label may come from a file that was damaged. */
static const char *name_of(const buckler_victim_info *victim, int label)
{
    return label >= 0 && (size_t)label < victim->labels ? victim->label_names[label] : "?";
}

static bool keep_example(attack_details *d, const shown_result *shown, const attack_result *texts,
                         error *err)
{
    const buckler_attack_result *r = shown->result;
    attack_example *e = &d->examples[d->example_count];
    e->caption = arena_format(&d->memory, err, "Text %zu: %s \u2192 %s, after %zu quer%s",
                              shown->number, name_of(shown->victim, r->original_label),
                              name_of(shown->victim, r->perturbed_label), r->queries,
                              r->queries == 1 ? "y" : "ies");
    const bool ok = e->caption &&
                    keep_text(d, texts->original, texts->original_second, &e->original, err) &&
                    keep_text(d, texts->perturbed, texts->perturbed_second, &e->perturbed, err);
    d->example_count += ok;
    return ok;
}

bool details_add(attack_details *d, const shown_result *shown, const attack_result *texts,
                 error *err)
{
    const buckler_attack_result *r = shown->result;
    if (!d || r->status >= BUCKLER_ATTACK_SKIPPED)
        return true;
    if (r->status != BUCKLER_ATTACK_SUCCESSFUL)
        return array_push(&d->queries_to_fail, (double)r->queries, err);
    return array_push(&d->queries_to_succeed, (double)r->queries, err) &&
           array_push(&d->changed_words, (double)r->changed_words, err) &&
           (d->example_count == MOST_EXAMPLES || keep_example(d, shown, texts, err));
}

void details_free(attack_details *d)
{
    if (!d)
        return;
    array_free(&d->queries_to_succeed);
    array_free(&d->queries_to_fail);
    array_free(&d->changed_words);
    arena_free(&d->memory);
    d->example_count = 0;
}

static void tell_outcome(report *r, const attack_details *d)
{
    const size_t fooled = d->queries_to_succeed.count, tried = fooled + d->queries_to_fail.count;
    const tally successes = {.labelled = tried, .correct = fooled};
    const interval range = tally_interval(successes);
    if (tried == 0)
        report_paragraph(r, "No text was attacked, so there is no success rate.");
    else if (range.low <= range.high)
        report_paragraph(r, "%zu of %zu attacks succeeded: %.1f%% (95%% interval %.1f to %.1f).",
                         fooled, tried, 100 * tally_accuracy(successes), 100 * range.low,
                         100 * range.high);
    else
        report_paragraph(r, "%zu of %zu attack%s succeeded.", fooled, tried, plural(tried));
}

static chart_sample sample_of(report *r, const char *name, const value_array *values)
{
    return (chart_sample){report_format(r, "%s (%zu)", name, values->count), values->items,
                          values->count};
}

static void draw_costs(report *r, const attack_details *d)
{
    const chart_sample queries[] = {sample_of(r, "successes", &d->queries_to_succeed),
                                    sample_of(r, "failures", &d->queries_to_fail)},
                       changes = sample_of(r, "successes", &d->changed_words);
    if (queries[0].count + queries[1].count > 0)
        report_heading(r, "Cost");
    report_histograms(r,
                      (chart_frame){"queries", "Queries for each text", "queries",
                                    .y_label = "share of the group"},
                      queries, COUNT_OF(queries));
    report_histograms(r,
                      (chart_frame){"words-changed", "Words changed in each success",
                                    "words changed", .y_label = "share of the successes"},
                      &changes, 1);
}

static void show_examples(report *r, const attack_details *d)
{
    if (d->example_count == 0)
        return;
    report_heading(r, "Examples");
    report_paragraph(
        r, "The first %zu of %zu success%s: the original, and below it the attacked text.",
        d->example_count, d->changed_words.count, d->changed_words.count == 1 ? "" : "es");
    FOR_EACH (e, d->examples, d->example_count)
        report_example(r, e->caption, e->original, e->perturbed);
}

bool write_attack_report(const options *o, const char *recipe, const attack_origin *origin,
                         const attack_totals *totals, error *err)
{
    if (!totals->details)
        return true;
    report r;
    report_begin(&r, o, "Attack on texts");
    report_paragraph(&r, "%s against %s, on %zu text%s.", recipe, option_text(o, &flag_victim),
                     totals->rows, plural(totals->rows));
    tell_outcome(&r, totals->details);
    report_summary(&r, totals);
    const char *departure;
    for (size_t i = 0; (departure = buckler_attacker_departure(origin->attacker, i)); i++)
        report_paragraph(&r, "Unlike the published %s, %s.", recipe, departure);
    draw_costs(&r, totals->details);
    show_examples(&r, totals->details);
    report_origin(&r, &origin->members);
    const bool ok = report_save(&r, err);
    report_free(&r);
    return ok;
}
