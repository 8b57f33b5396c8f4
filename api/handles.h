/* What stands behind the public handles, and the steps that their calls share. */
#pragma once

#include "api/status.h"
#include "models/roberta/encoder.h"
#include "models/trainable.h"
#include "models/victim.h"

struct buckler_victim {
    victim *victim;
    char *name, *isa; /* the second is nullptr for the best */
    int threads;
    buckler_precision asked;
    buckler_victim_info info;
    const trainable *in_training; /* nullptr unless it stands for a model that is being trained */
};

struct buckler_mlm {
    encoder *encoder;
    char *name;
    buckler_precision asked;
};

struct buckler_embedder {
    victim *vectors;
    buckler_precision asked;
};

static inline buckler_options options_or_defaults(const buckler_options *options)
{
    return options ? *options : (buckler_options){};
}

static inline encoder_choices choices_for(head_kind head, const buckler_options *options)
{
    const buckler_options chosen = options_or_defaults(options);
    return (encoder_choices){.head = head, .isa = chosen.isa, .threads = chosen.threads};
}

/* Where the default is fp32. */
static inline precision precision_asked(buckler_precision asked)
{
    return asked == BUCKLER_PRECISION_INT8   ? PRECISION_INT8
           : asked == BUCKLER_PRECISION_BF16 ? PRECISION_BF16
                                             : PRECISION_FP32;
}

/* The texts, each checked, in `memory`; nullptr on failure. */
const str *checked_texts(const buckler_text *texts, size_t count, arena *memory, error *err);

/* The same, with their partners. */
bool check_pairs(const buckler_text *texts, buckler_partners partners, size_t count, arena *memory,
                 text_list *out, error *err);

/* The way back, for a caller's function. */
const buckler_text *public_texts(const str *texts, size_t count, arena *memory, error *err);

/* The victim once more, with backward passes. `memory` must outlive *model, which the caller closes
 * if it has a `close`, even on failure. */
bool victim_reopen(const buckler_victim *handle, buckler_options options, arena *memory,
                   trainable *model, error *err);

/* Takes over the classifier, even on failure. */
bool victim_handle_open(const classifier *c, const char *name, const buckler_options *options,
                        buckler_victim **out, error *err);
