/* The parts of the account, and the words and cells that they share. */
#pragma once

#include "cli/reproduce/contrastive_results.h"

#define CLEAN ((probe){ATTACK_NONE, 0})
#define PLAIN_CE ((training){LOSS_CE, false})
#define PLAIN_CONTRASTIVE ((training){LOSS_MARGINAL_CONTRASTIVE, false})

/* As in "marg-contr, adversarial", "pgd 8/255" and "4.2 (1.0 to 7.4)". */
const char *training_title(report *r, training t);
const char *probe_title(report *r, const data_set *d, probe p);
const char *estimate_text(report *r, estimate e);

/* "not run" without a finished seed. */
void estimate_cell(report *r, estimate e);

/* Two cells: its rows and its seeds. */
void size_cells(report *r, estimate e);

/* Whether marg-contr beats cross-entropy, and which training to use. */
void give_verdict(report *r, const data_set *sets, bool is_finished);
void check_masking(report *r, const data_set *d);

/* Ours beside the published figures, with charts. */
void show_table_one(report *r, const data_set *d);
void show_text_tables(report *r, const data_set *sets);
