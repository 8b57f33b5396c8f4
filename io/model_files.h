/* The names of the files that make up a model. */
#pragma once

#include "base/arena.h"
#include "base/array.h"

/* Each list is in the order in which transformers prefers them, and nullptr ends it. */
extern const char *const WEIGHT_FILES[];
extern const char *const VOCABULARY_FILES[];

bool folder_holds(const char *folder, const char *file);

/* The first of such a list that the folder holds, or nullptr. */
const char *first_held(const char *folder, const char *const *files);

/* The file without which a vocabulary file is of no use, or nullptr. */
const char *vocabulary_companion(const char *vocabulary_file);

enum { MAX_SHARDS = 1024 };

typedef ARRAY(const char *) name_array;

/* Appends the names of the files in `folder` that hold the tensors of `weight_file`: itself or, if
 * it is an index, the shards that it lists. The names live in `memory`. */
bool list_shards(const char *folder, const char *weight_file, arena *memory, name_array *shards,
                 error *err);

/* ASCII letters, digits and "-_.", not starting with a dot: safe as one step of a path or URL. */
bool is_plain_name(str name);
