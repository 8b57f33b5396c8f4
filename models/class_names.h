/* A classifier's class names, as config.json holds them. */
#pragma once

#include "base/array.h"
#include "io/json.h"

enum { MOST_CLASSES = 1 << 16 }; /* of a Char-CNN or a word model */

/* From id2label; Hugging Face's LABEL_n where that is silent. nullptr on failure. */
const char *const *class_names_read(const json *config, size_t count, arena *memory, error *err);

/* Appends the members id2label and label2id, each after a comma. */
bool class_names_write(buffer *config, const char *const *names, size_t count, error *err);
