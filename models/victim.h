/* The one way to ask a classifier about texts, and above all about many small edits of one text.
 * Behind it, once for every attack and detector: deduplication, a bounded cache and counting. */
#pragma once

#include "io/row.h"
#include "kernels/kernels.h"
#include "text/edit.h"
#include "text/located.h"

/* What a classifier gives beyond labels. */
enum {
    OFFERS_LOGITS = 1,     /* without it, "logits" are 1 for its label and 0 for the others */
    OFFERS_PRECISIONS = 2, /* without it, every query runs at the classifier's own precision */
    OFFERS_THREADS = 4,    /* it takes texts, and yet any thread may ask it */
    OFFERS_TRUNCATION = 8, /* it takes texts, and follows each one's logits with 1 if cut, or 0 */
};

/* What a kind of model supplies to become a victim. */
typedef struct {
    void *model;
    const char *name; /* for messages */
    size_t outputs;
    const char *const *output_names;
    bool sigmoid; /* the outputs are independent */
    unsigned offers;
    /* For a model so fast that reading the texts counts: so many threads take slices of a large
     * query, from start to end. Its functions then run on several at once. */
    int slice_threads;
    column_names columns; /* if there are any, it reads a table's rows and no other text */
    const char *alphabet; /* unless nullptr, it reads characters, the last first, and knows these */
    const char *mask, *unknown; /* its own spellings, if any: see victim_mask */

    /* Appends the ids that the model reads. nullptr for a model that takes the text itself. */
    bool (*tokenize)(const void *model, str text, id_array *ids, bool *truncated, error *err);
    /* The same for a sentence pair. nullptr for a model that cannot read one. */
    bool (*tokenize_pair)(const void *model, str first, str second, id_array *ids, bool *truncated,
                          error *err);
    /* Fills an empty list with a token for each id of `tokenize`. nullptr unless those are
     * characters or whole words. */
    bool (*locate)(const void *model, str text, located_tokens *tokens, error *err);
    /* Each input is those ids' bytes, or the text. No two are equal. Fills [count, outputs], and
     * tells watch_count_inputs as it goes. */
    bool (*classify)(void *model, precision p, const str *inputs, size_t count, float *logits,
                     error *err);
    bool (*fingerprint)(void *model, uint64_t *hash, error *err);
    void (*close)(void *model);
} classifier;

typedef struct victim victim;

/* The victim owns the classifier, which is closed on failure. `label` is the name or index of the
 * sigmoid output to decide on, or nullptr. The caller owns *out; threads may share it. */
bool victim_open(const classifier *c, const char *label, victim **out, error *err);
void victim_close(victim *v); /* accepts nullptr */

const classifier *victim_classifier(const victim *v);

/* One for each output; or no and yes, where one sigmoid output decides. */
const char *const *victim_label_names(const victim *v, size_t *count);
size_t victim_label_count(const victim *v);

/* That output, or -1. */
int victim_deciding_output(const victim *v);

/* What stands for a hidden word, and for a word that the victim does not know. The first falls back
 * on the second, and that on "[UNK]". */
const char *victim_mask(const victim *v);
const char *victim_unknown(const victim *v);

/* Each fails with a message that says what `purpose` lacks. The second refuses a multi-label victim
 * with no label chosen, whose answer is not one label. */
bool victim_require_logits(const victim *v, const char *purpose, error *err);
bool victim_require_one_label(const victim *v, const char *purpose, error *err);

/* Fills `logits`, [count, outputs], and unless it is nullptr `truncated`, [count]. An edit with a
 * partner fails if the victim cannot read pairs. */
bool victim_query(victim *v, precision p, const edit *edits, size_t count, float *logits,
                  bool *truncated, error *err);

/* After the model's weights have changed, and before the next query. */
void victim_forget(victim *v);

/* How much of a text the model reads, in units of its own. */
bool victim_reads(victim *v, str text, size_t *amount, error *err);

/* From one text's logits. Of equal logits, the lower class wins. */
int victim_label(const victim *v, const float *logits);
void victim_probabilities(const victim *v, const float *logits, float *probabilities);

typedef struct {
    uint64_t queries; /* edits asked about, whatever the cache held */
    uint64_t passes;  /* those that reached the model */
} victim_counts;

victim_counts victim_count(const victim *v);

/* Of the classifier and the chosen label. */
bool victim_fingerprint(const victim *v, uint64_t *hash, error *err);
