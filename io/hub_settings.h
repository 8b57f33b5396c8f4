/* Hugging Face's environment variables, read as huggingface_hub reads them. */
#pragma once

#include "base/arena.h"

/* Whether the variable is 1, ON, YES or TRUE, in any case. */
bool hub_switch(const char *name);

/* Paths that live in `memory`, or nullptr on failure. */
const char *hub_cache_root(arena *memory, error *err);
const char *hub_token_path(arena *memory, error *err);
