/* The flags that several commands share. A flag of one command stands in that command's file. */
#pragma once

#include "cli/options.h"

enum { MOST_ROWS = INT32_MAX };

/* Where texts come from. */
extern const flag flag_input, flag_format, flag_encoding, flag_skip_lines, flag_header,
    flag_no_header, flag_text_column, flag_label_column, flag_limit;
extern const flag_group input_flags;

/* Sentence pairs. The second group is for commands that edit one side. */
extern const flag flag_pair_column, flag_pair, flag_fixed;
extern const flag_group pair_flags, edited_pair_flags;

/* Where results go. */
extern const flag flag_json, flag_output, flag_force;
extern const flag_group output_flags;

/* How models run. */
extern const flag flag_threads, flag_isa, flag_precision, flag_seed;
extern const flag_group runtime_flags;

/* Which models, and how to read a victim's labels. */
extern const flag flag_victim, flag_mlm, flag_detector, flag_threshold, flag_guard, flag_label,
    flag_label_map;

/* Of the detectors that mask words. The group also has --mlm. */
extern const flag flag_fills, flag_mask_rate, flag_mlm_precision, flag_answer_cache;
extern const flag_group masking_flags;
