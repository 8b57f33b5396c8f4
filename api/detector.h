/* What stands behind a detector's handle. */
#pragma once

#include <stdatomic.h>

#include "api/handles.h"
#include "calibrate/guard.h"
#include "calibrate/learner.h"
#include "detect/method.h"

/* A name that users choose: a method, and perhaps a classifier of its features. */
typedef struct {
    buckler_method about;
    const method *method;
    const learner *learner;
    bool sorted; /* the classifier reads the features in ascending order */
} detector_kind;

/* In any letter case. nullptr, with an error that lists the names, if there is none. */
const detector_kind *detector_kind_named(const char *name, error *err);

typedef ARRAY(uint64_t) hash_array;

struct buckler_detector {
    const detector_kind *kind;
    detector core;
    guard_file guard; /* what this detector is; calibrating fills in the rest of a copy */
    bool calibrated;  /* its threshold is a guard's, and so holds only with that guard's `fixed` */
    buckler_detector_info info;
    hash_array studied, practised; /* of the training and attacked texts it learned from, sorted */
    atomic_uint_fast64_t microseconds;

    runtime runtime;
    trainable opened;
    arena memory;
};

/* Makes *notes what the method goes by, and leaves its former ones there. A failure changes
 * nothing. */
bool detector_recite(buckler_detector *d, buffer *notes, error *err);

/* As examine_each, keeping time. `progress` may be nullptr, and `what` is for it. */
bool detector_examine(buckler_detector *d, text_list texts, const buckler_progress *progress,
                      const char *what, finding_taker *take, void *context, error *err);

/* Fails, saying what is missing, unless the method has learned all that it needs. */
bool detector_check_ready(const buckler_detector *d, error *err);

/* As the detector's classifier reads them. Returns how many. */
size_t detector_features(const buckler_detector *d, const finding *f,
                         float out[FEATURE_TABLE_MAX_WIDTH]);
double detector_score(const buckler_detector *d, const finding *f);

bool detector_learned_from(const buckler_detector *d, str text);

/* As a guard file writes it. */
static inline const char *fixed_side(buckler_partners partners)
{
    return !partners.texts ? "" : partners.come_first ? "first" : "second";
}

/* Each fails if there are partners and the method reads no pairs. The second also fails if its
 * guard was calibrated with other partners, or with none. */
bool detector_check_partners(const buckler_detector *d, buckler_partners partners, error *err);
bool detector_check_side(const buckler_detector *d, buckler_partners partners, error *err);
