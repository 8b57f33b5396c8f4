/* A method of detection: what it asks of the victim about a text, and what it makes of the answers.
 * Thresholds, and classifiers of its features, belong to calibrate/. */
#pragma once

#include "detect/store.h"
#include "models/roberta/encoder.h"
#include "models/trainable.h"
#include "models/victim.h"

typedef struct method method;

/* A method with its models. Threads may share one. */
typedef struct {
    const method *method;
    victim *victim;
    uint64_t victim_hash;
    const trainable *opened; /* the victim with its insides, if the method looks at them */
    encoder *mlm;            /* if it needs one */
    uint64_t mlm_hash;
    const runtime *runtime;

    precision report;  /* of the label that is reported */
    precision probes;  /* of the victim's answers that make up a score */
    precision filling; /* of the masked LM */
    size_t fills;      /* for each word: the paper's k */
    double mask_rate;  /* the share of words that are probed: its r */
    uint64_t seed;

    store *store;  /* or nullptr */
    str notes;     /* what `study` wrote, as a guard file keeps it; aligned for any type */
    void *knowing; /* what `recite` made of them */
} detector;

/* What a method found in one text. Its arrays are in the inquiry's memory. */
typedef struct {
    double score;          /* from 0 to 1, low for a suspicious text; 1 if nothing was checked */
    const float *features; /* for a classifier */
    size_t feature_count;

    const float *logits; /* the victim's own answer, at the precision of reports */
    int label;
    int rival_label; /* what the text should get if it is an attack */
    bool truncated;
    bool mostly_unchecked; /* too much of what the victim reads to call the text clean */
    size_t checked_words, unchecked_words;
    const span *suspects; /* in order */
    size_t suspect_count;
} finding;

/* One call's work on some texts. */
typedef struct {
    const detector *d;
    arena memory;
    double recalled_seconds; /* of processor time, which the store spared it */
} inquiry;

/* What a method may learn from, before any threshold is chosen. */
typedef struct {
    labelled_texts training; /* the victim's training set, with its classes' indexes */
    const char *vectors;     /* the path of word vectors, or nullptr */

    /* For a method that calibrates itself. Its texts are any clean ones, and need no labels. */
    const partner *partners; /* or nullptr */
    double *scores; /* unless nullptr, it gets a held-out one for each text that has a word */
    bool (*report)(void *context, size_t done, size_t total, error *err); /* or nullptr */
    void *context;
} syllabus;

enum { FEWEST_CLEAN_TEXTS = 50 }; /* for such a method */

enum {
    NEEDS_LOGITS = 1,
    NEEDS_INSIDES = 2, /* gradients or hidden features. Such a method reads no sentence pairs */
    NEEDS_PROBES = 4,  /* answers at `probes`, which is then the fastest precision by default */
};

struct method {
    unsigned needs;

    /* The findings come from begin_findings, or with NEEDS_INSIDES are for it to begin. */
    bool (*examine)(inquiry *q, text_list texts, finding *findings, error *err);

    /* The rest are nullptr for a method that learns nothing from the training set. */

    /* Appends its notes, in a form that does not depend on the machine. */
    bool (*study)(const detector *d, const syllabus *s, buffer *notes, error *err);
    /* Checks d->notes, which may come from a damaged file, and sets d->knowing. */
    bool (*recite)(detector *d, error *err);
    void (*forget)(void *knowing); /* accepts nullptr */

    /* Unless nullptr, it adjusts d->knowing and the same bytes of `notes` to catch the most of
     * these attacks, at the false alarms on their originals that its authors allow. A failure
     * changes nothing. */
    bool (*tune)(detector *d, text_list originals, text_list perturbed, buffer *notes, error *err);
};

/* As for a text that shows nothing. The second asks the victim. */
finding plain_finding(const victim *v, str text, const float *logits, bool truncated);
bool begin_findings(inquiry *q, text_list texts, finding *findings, error *err);

/* Fills a finding for each text, by d's method. */
bool examine(inquiry *q, text_list texts, finding *findings, error *err);

/* The same for any number of texts, in bounded memory. A finding lasts until `take` returns. */
typedef bool finding_taker(void *context, size_t index, const finding *f, error *err);
bool examine_each(inquiry *q, text_list texts, finding_taker *take, void *context, error *err);
