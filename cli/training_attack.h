/* train's --adversarial, and the flags that go with it. */
#pragma once

#include "cli/models.h"

extern const flag flag_adversarial;
extern const flag_group training_text_attack_flags;

/* Finds what is wrong with the flags, and reads nothing else. */
bool read_training_attack(const options *o, buckler_training *job, error *err);

/* Once the job has its rows: opens into *m the models that a recipe for texts needs. */
bool open_training_attack(const options *o, buckler_training *job, models *m, error *err);
