/* From an attack's options to the settings of the original DeepWordBug. */
#pragma once

#include "api/handles.h"
#include "attacks/deepwordbug.h"

/* A zeroed one is closed. It must not move while it is open. */
typedef struct {
    word_bug settings;
    trainable model; /* the gradient scorer's */
    arena memory;
} opened_word_bug;

/* For any other recipe, it only refuses DeepWordBug's options. Close *out even on failure. */
bool word_bug_open(const buckler_victim *v, const recipe *r, const buckler_attack_options *o,
                   opened_word_bug *out, error *err);
void word_bug_close(opened_word_bug *bug);
