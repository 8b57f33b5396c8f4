/* The streaming reader of attack results: TextAttack's text log, and tables with its columns
 * (original_text, perturbed_text) or with `text` and `adv_text`. Gzipped or not. */
#pragma once

#include "base/array.h"
#include "io/table.h"

typedef enum {
    ATTACK_SUCCEEDED,
    ATTACK_FAILED,
    ATTACK_SKIPPED, /* the victim was wrong to begin with */
} attack_outcome;

/* Its bytes last until the next call on the log. The texts have passed text_check, and have lost
 * the [[markers]] around changed words. */
typedef struct {
    attack_outcome outcome;
    str original;
    str perturbed; /* adversarial only after a success; `original` if the log gives no other */
    str label;     /* the true one, for label_map_class; empty if the log does not tell */
    size_t number; /* a table's row as a spreadsheet counts, or a text log's line */

    /* Of a sentence pair, whose first texts are those above. Otherwise their data is nullptr. */
    str original_second, perturbed_second;
} attack_result;

typedef struct attack_log attack_log;

/* A nullptr or "-" path is standard input. The caller owns *out. */
bool attack_log_open(const char *path, file_form form, attack_log **out, error *err);
void attack_log_close(attack_log *log); /* accepts nullptr */

/* Sets *result to the next one, or to nullptr at the end. Errors name the file and the row. */
bool attack_log_next(attack_log *log, const attack_result **result, error *err);

/* Another cell of that result's row; empty if there is none. */
str attack_log_cell(const attack_log *log, const char *column);

/* Where a CSV's two cells cannot spell the texts, this column has them as a JSON array. Those of a
 * pair are followed by its two second texts. */
#define EXACT_TEXTS_COLUMN "exact_texts"

/* What the reader makes of those two cells without it. The texts of *out point into the buffers. */
bool attack_log_decode(str original_cell, str perturbed_cell, buffer *original, buffer *perturbed,
                       attack_result *out, error *err);

/* The path, or "standard input", for the caller's own messages: "NAME: row NUMBER: cause". */
const char *attack_log_name(const attack_log *log);
