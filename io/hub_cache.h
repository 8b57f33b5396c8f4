/* Finding a model on disk: a folder, or a name in Hugging Face's cache. No network. */
#pragma once

#include "base/arena.h"
#include "base/array.h"

/* Appends the folder with the model's files to `folder`. Fails with ERROR_NOT_CACHED when `name`
 * could be a hub model and the cache lacks its tokenizer or, if wanted, its weights. */
bool hub_locate(const char *name, bool with_weights, buffer *folder, error *err);

/* ---- The cache's layout, for the downloader. Strings live in `memory`; nullptr fails. ---- */

enum { COMMIT_DIGITS = 40 };

bool is_hex(str text, size_t digits);

/* "owner/model" for a hub name, old short ones included. Anything else is "no such folder". */
const char *hub_full_name(arena *memory, const char *name, error *err);

/* The model's own folder in the cache, and that of its locks. Neither need exist. */
const char *hub_repo_folder(arena *memory, const char *name, error *err);
const char *hub_lock_folder(arena *memory, const char *name, error *err);
