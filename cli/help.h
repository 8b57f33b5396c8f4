/* What --help prints, and the man page and completion scripts that come from the same tables. */
#pragma once

#include "cli/options.h"

/* Another name of the program, which stands for one command. */
typedef struct {
    const char *name;
    const command *command;
} program_alias;

typedef struct {
    const command *const *commands;
    size_t count;
    const program_alias *aliases; /* they end in a zeroed one */
} program;

typedef struct {
    char text[512];
} flag_words;

/* A flag's help, after the names that it takes from a table. */
flag_words explain_flag(const flag *f);

/* The values to offer for a flag, as in "fp32|int8". */
flag_words suggest_values(const flag *f);

extern const char program_purpose[], program_usage[], program_notes[];

bool print_overview(const program *all, error *err);
bool print_manual(const program *all, error *err);
bool print_completion(const program *all, const char *shell,
                      error *err); /* `shell` may be nullptr */

/* `invocation` is how the command was started: "buckler detect" or "mlmd_eval". */
bool print_help(const command *c, const char *invocation, error *err);
