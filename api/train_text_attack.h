/* From a training job's attack on texts to the loop's adversary, and to the run's record. */
#pragma once

#include "api/handles.h"
#include "train/loop.h"

/* A zeroed one is closed. */
typedef struct {
    buckler_victim *victim;
    buckler_attacker *attacker;
} training_attacker;

/* Finds what is wrong before any model is opened, and fills in the defaults. */
bool settle_text_attack(buckler_training *job, error *err);

/* `model` must outlive *opened, which the caller closes even on failure. */
bool training_attacker_open(const buckler_training *job, trainable *model,
                            training_attacker *opened, text_adversary *out, error *err);
void training_attacker_close(training_attacker *opened);

/* Appends a JSON object with all that decides what the attack finds. */
bool describe_text_attack(const buckler_training *job, const training_attacker *opened, buffer *out,
                          error *err);
