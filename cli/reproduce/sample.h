/* Random samples of a data set's texts, as files in a plan's folder. */
#pragma once

#include "cli/reproduce/plan.h"

typedef struct {
    const char *path; /* JSON Lines: "text", and "label" from 0 */
    size_t rows;
    double mean_words, mean_bytes;
} text_sample;

typedef struct {
    size_t rows, words; /* at most; 0 for any */
    uint64_t seed;
    size_t skipped;  /* of those rows, the first: a smaller sample with this seed is made of them */
    bool with_typos; /* of texts: one word in twenty gets a random typo, and one at least */
    bool unlabelled;
    const char *unlike_logs; /* a pattern for attack logs, whose originals are then left out */
} sample_limits;

/* Shuffles the labelled rows of `source`, and writes those within the limits under `name`. IMDB's
 * "<br />" becomes a space. */
bool sample_texts(plan *p, const char *name, const char *source, sample_limits limits,
                  text_sample *out, error *err);

/* The same of a table of features, as CSV with a header and one row on each line. It stays so. */
bool sample_table(plan *p, const char *name, const char *source, sample_limits limits,
                  text_sample *out, error *err);

/* Gives out->path a file with these bytes, which is named after them. */
bool keep_sample(plan *p, const char *name, const char *extension, str bytes, text_sample *out,
                 error *err);
