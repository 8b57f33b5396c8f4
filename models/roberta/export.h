/* The files beside a fine-tuned encoder's weights, as transformers expects them. */
#pragma once

#include "models/roberta/config.h"

/* config.json as it was read, but for the head. `class_names` is nullptr for a masked LM. */
bool export_config(const encoder_config *c, const char *const *class_names, size_t classes,
                   const char *folder, error *err);

/* Copies the tokenizer's files. */
bool export_tokenizer(const char *source, const char *folder, error *err);
