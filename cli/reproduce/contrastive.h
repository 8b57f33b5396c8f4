/* The marginal-contrastive paper as a grid: on each data set, Char-CNNs that differ only in their
 * training meet the same attacks on the same rows. */
#pragma once

#include "cli/reproduce/study.h"
#include "train/loss.h"

enum {
    MOST_SEEDS = 3,
    WEAK = 8, /* the paper's two epsilons on a table, in 255ths */
    STRONG = 16,
    EDITS = 30, /* its budget on a text, in characters */
};

typedef struct {
    loss_kind loss;
    bool adversarial;
} training;

typedef enum {
    ATTACK_NONE,
    ATTACK_FGSM,
    ATTACK_PGD,
    ATTACK_RESTARTS, /* a longer PGD, several times */
    ATTACK_RANDOM,   /* DeepWordBug's six scorers */
    ATTACK_GRADIENT,
    ATTACK_REPLACE_ONE,
    ATTACK_HEAD,
    ATTACK_TAIL,
    ATTACK_COMBINED,
    ATTACK_TRANSFER, /* PGD or replace-one, made on the next seed's cross-entropy model */
    ATTACK_WORST,    /* a row must withstand all the others of its strength */
    ATTACK_COUNT
} attack_kind;

extern const char *const attack_names[ATTACK_COUNT];

typedef struct {
    attack_kind attack;
    unsigned strength;
} probe;

/* One training under one probe. It covers the first `rows` of its data set's test rows. */
typedef struct {
    training training;
    probe probe;
    size_t rows;
    const step *steps[MOST_SEEDS];   /* none for ATTACK_WORST */
    const bool *correct[MOST_SEEDS]; /* [rows], or nullptr for a seed that is not finished */
    size_t flat_rows[MOST_SEEDS];    /* that gave the attack no gradient */
} setting;

typedef struct {
    const char *name, *title;
    bool is_table;
    size_t seeds;
    const char *obstacle; /* why it cannot be had, or nullptr */

    const char *training_path, *test_path;
    size_t training_rows, test_rows, checked_rows; /* the last are for curves and checks */
    double training_length, test_length;           /* the mean characters that a model reads */
    size_t epochs, adversarial_epochs;
    const int *labels; /* [test_rows]; nullptr unless the set is run */
    double chance;     /* the largest class's share of them, in per cent */

    setting *settings; /* those that the run is narrowed to */
    size_t setting_count;
} data_set;

/* The paper's state is an array of them all, in this order. */
enum { UNSW_NB15, AG_NEWS, DATA_SET_COUNT = 9 };

static inline bool same_training(training a, training b)
{
    return a.loss == b.loss && a.adversarial == b.adversarial;
}

static inline bool same_probe(probe a, probe b)
{
    return a.attack == b.attack && a.strength == b.strength;
}

/* Never nullptr: one that the run is narrowed away from has no rows and no finished seed. */
const setting *find_setting(const data_set *d, training t, probe p);
bool has_setting(const data_set *d, training t, probe p);

/* The options of `train` that make it adversarial on a data set. */
typedef struct {
    struct {
        const char *flag;
        char value[24];
    } items[3];
    size_t count;
} adversary;

adversary adversary_of(const data_set *d);

/* Adds its steps to the plan, and those that they need. */
void plan_setting(study *s, const data_set *d, setting *x);

/* Fills in which rows each setting's models got right. */
bool read_results(data_set *d, arena *memory, error *err);

/* The paper's accuracy in per cent, or NAN. */
double published_accuracy(const data_set *d, training t, probe p);

bool give_contrastive_account(study *s, error *err);
