/* The --report of an attack on texts. */
#pragma once

#include "cli/attack_rows.h"
#include "cli/attack_summary.h"

typedef ARRAY(double) value_array;

typedef struct {
    const char *caption;
    str original, perturbed;
} attack_example;

enum { MOST_EXAMPLES = 20 };

/* What a report shows beyond the totals, gathered row by row. A zeroed one is empty. */
struct attack_details {
    value_array queries_to_succeed, queries_to_fail, changed_words;
    attack_example examples[MOST_EXAMPLES]; /* the first successes */
    size_t example_count;
    arena memory;
};

/* Reads what totals_add does of the result, and the texts. Accepts nullptr details. */
bool details_add(attack_details *d, const shown_result *r, const attack_result *texts, error *err);
void details_free(attack_details *d); /* leaves it empty; accepts nullptr */

/* Does nothing unless the totals have details. */
bool write_attack_report(const options *o, const char *recipe, const attack_origin *origin,
                         const attack_totals *totals, error *err);
