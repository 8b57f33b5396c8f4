/* What the parts of `buckler reproduce mlmd` and `buckler reproduce fast` share. */
#pragma once

#include <math.h>

#include "cli/reproduce/study.h"
#include "eval/protocol.h"
#include "io/json.h"

typedef enum { SST2, AG_NEWS, IMDB, DATA_SET_COUNT } data_set_id;
typedef enum { BERT, ALBERT, MINILM, CNN, LSTM, VICTIM_COUNT } victim_id;
typedef enum { PWWS, TEXTFOOLER, TEXTBUGGER, DEEPWORDBUG, ATTACK_COUNT } attack_id;

#define MLMD_DATA_SETS "sst2|ag_news|imdb"
#define MLMD_ATTACKS "pwws|textfooler|textbugger|deepwordbug"

typedef struct {
    const char *name, *title;
} naming;

extern const naming mlmd_data_sets[DATA_SET_COUNT], mlmd_victims[VICTIM_COUNT],
    mlmd_attacks[ATTACK_COUNT];

/* One run of eval on a victim. */
typedef enum {
    EVAL_MAIN,
    EVAL_WITH_BERT, /* as the masked LM */
    EVAL_WITH_ALBERT,
    EVAL_FINE_TUNED,
    EVAL_CONFIDENT,
    EVAL_ADAPTIVE,
    EVAL_ADAPTIVE_BAE,
    EVAL_REAL_LOGS,
    EVAL_COUNT,
} eval_id;

/* The same run, of the fast detector's guard alone. */
#define GUARDED(run) ((run) + EVAL_COUNT)

/* One run of detect with that guard, on clean texts. */
typedef enum { CHECK_CLEAN, CHECK_TYPOS, CHECK_WHOLE_REVIEWS, CHECK_COUNT } check_id;

/* A victim on a data set. Steps are nullptr where the plan has none. */
typedef struct {
    data_set_id data_set;
    victim_id victim;
    const char *source; /* where it comes from, in words; nullptr if it is not in the plan */
    const step *attacks[ATTACK_COUNT], *evals[GUARDED(EVAL_COUNT)], *checks[CHECK_COUNT];
    const json *results[GUARDED(EVAL_COUNT)]; /* what --scores wrote */
} subject;

typedef struct {
    subject subjects[DATA_SET_COUNT][VICTIM_COUNT];
    const char *obstacles[DATA_SET_COUNT]; /* why a data set cannot be had, or nullptr */
    bool has_vectors; /* the counter-fitted ones, and not just the table of their neighbours */
} mlmd_state;

static inline const subject *subject_of(const study *s, data_set_id d, victim_id v)
{
    return &((const mlmd_state *)s->state)->subjects[d][v];
}

bool mlmd_make_plan(study *s, error *err);
bool fast_make_plan(study *s, error *err);

/* ---- Results: each is nullptr if that was not run ---- */

bool mlmd_read_results(study *s, error *err);

const json *mlmd_trial(const subject *who, eval_id run, const char *detector);
const json *mlmd_cell(const subject *who, eval_id run, const char *detector, attack_id attack);

/* Down a path such as "in_sample.accuracy" or "auroc_interval.0". NAN if there is none. */
double figure_at(const json *value, const char *path);

/* ---- The paper's tables ---- */

typedef enum {
    FGWS,
    WDR,
    MLMD,
    MLP_UNSORTED,
    MLP_SORTED,
    XGBOOST_UNSORTED,
    XGBOOST_SORTED,
    WITH_BERT,
    WITH_ALBERT,
    WITH_ROBERTA,
    MASK_ONLY,
    FINE_TUNED,
    VARIANT_COUNT,
} variant_id;

typedef struct {
    data_set_id data_set;
    victim_id victim;
    attack_id attack;
} setting;

typedef struct {
    double accuracy, f1;
} accuracy_and_f1;

accuracy_and_f1 mlmd_published(int table, setting s, variant_id variant); /* NAN if it has none */

void mlmd_put_obstacles(study *s);
void mlmd_put_means(study *s);
bool mlmd_put_tables(study *s, error *err); /* into the report and the output */

/* ---- What the paper leaves out ---- */

void mlmd_put_verdict(study *s);
void mlmd_put_findings(study *s);
void mlmd_put_adaptive(study *s);
void put_difference(report *r, difference d);
