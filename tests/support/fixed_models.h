/* Models whose answers can be worked out by hand. */
#pragma once

#include "buckler.h"

#define TEXT(literal) ((buckler_text){literal, sizeof(literal) - 1})

/* Both expect a `buckler_error err` in scope. */
#define assert_done(call) assert_ok((call) == BUCKLER_OK)
#define assert_status(call, status, words)   \
    do {                                     \
        assert_int_equal(call, status);      \
        assert_contains(err.message, words); \
    } while (0)

/* The folder of a masked LM that finds "good", "bad", "film" and "awful" equally likely in any gap,
 * in the order of their ids, and all else less so. It reads 14 words of its vocabulary. */
const char *fixed_mlm_folder(void);

/* A victim of three classes: 2 for a text with "awful", else 1 for one with "bad", else 0. Its
 * logits are 2 for that class and 0 for the others. */
buckler_callback keyword_callback(bool with_logits);
