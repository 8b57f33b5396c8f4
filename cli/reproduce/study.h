/* What `buckler reproduce` asks of a paper: a plan, and then an account of what it left. */
#pragma once

#include "cli/output.h"
#include "cli/report/report.h"
#include "cli/reproduce/plan.h"

extern const flag flag_only_data_set, flag_only_victim, flag_only_attack, flag_rows, flag_real_logs;

typedef struct {
    const options *options;
    bool quick;        /* and not the paper's full size */
    bool only_looking; /* no step will run */
    uint64_t seed;
    plan plan;
    report report;
    output output; /* for one JSON object for each setting, if output.json */
    void *state;   /* the paper's own, in the plan's memory */
} study;

typedef struct {
    const char *name, *title;
    /* What a run can be narrowed to, as in "sst2|imdb". */
    const char *data_sets, *victims, *attacks;

    bool (*make_plan)(study *s, error *err);

    /* Fills the report and the output. What is not STEP_DONE is shown as not run. */
    bool (*give_account)(study *s, error *err);
} paper;

extern const paper mlmd_paper, marginal_contrastive_paper, fast_paper;

/* Whether one of the narrowing flags lets `name` through. */
static inline bool study_wants(const study *s, const flag *only, const char *name)
{
    const char *given;
    for (size_t i = 0; (given = option_nth(s->options, only, i)); i++)
        if (strcmp(given, name) == 0)
            return true;
    return !option_given(s->options, only);
}
