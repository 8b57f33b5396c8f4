/* Finding a model on disk: a folder, or a name in Hugging Face's cache. No network. */
#pragma once

#include "base/array.h"

/* Appends the folder with the model's files to `folder`. Fails with ERROR_NOT_CACHED when `name`
 * could be a hub model and the cache lacks its tokenizer or, if wanted, its weights. */
bool hub_locate(const char *name, bool with_weights, buffer *folder, error *err);
