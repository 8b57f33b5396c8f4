/* Commands and their flags. A flag is declared once, and is parsed, checked, explained by --help
 * and recorded in result files from that declaration. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"

typedef enum {
    FLAG_TEXT,
    FLAG_SWITCH,  /* takes no value */
    FLAG_CHOICE,  /* `argument` lists the values: "fp32|int8" */
    FLAG_INTEGER, /* from `least` to `most` */
    FLAG_NUMBER,  /* any finite one */
} flag_kind;

typedef struct {
    const char *name; /* without the dashes */
    flag_kind kind;
    const char *argument; /* how --help writes its value */
    const char *help;
    const char *(*name_at)(size_t index); /* a table's names, until nullptr, to list before that */
    const char *fallback;                 /* the default, as it would be typed */
    uint64_t least, most;
    bool repeatable;
} flag;

typedef struct {
    const char *title;
    const flag *const *flags;
} flag_group;

/* A list that ends in nullptr, for initialisers. */
#define FLAGS(...) ((const flag *const[]){__VA_ARGS__, nullptr})
#define GROUPS(...) ((const flag_group *const[]){__VA_ARGS__, nullptr})
#define OWN_FLAGS(...) (&(const flag_group){"Options", FLAGS(__VA_ARGS__)})

/* Another name for a flag. Lists of them end in a zeroed one. */
typedef struct {
    const char *name;
    const flag *flag;
} flag_alias;

typedef struct options options;

typedef struct {
    const char *name;
    const char *summary;     /* one line, for the list of commands */
    const char *operands;    /* as in "[TEXT...]"; nullptr if it takes none */
    const char *description; /* paragraphs, which --help wraps */
    const char *example;     /* what follows the command's name */
    const flag_group *const *groups;
    const flag_alias *aliases; /* or nullptr */
    bool (*run)(const options *o, error *err);
    bool shares_work; /* among the ranks of mpirun, each of which calls `run` */
} command;

typedef struct {
    const flag *flag;
    const char *value;
    const char *spelling; /* its name, or the alias that was typed */
    const char *address;  /* nullptr, or a model's as typed; `value` then lacks its credentials */
} given_flag;

/* A parsed command line. Its strings are argv's, or in `memory`. */
struct options {
    const command *command;
    ARRAY(const flag *) known;
    ARRAY(given_flag) given;
    ARRAY(const char *) operands;
    bool wants_help;
    arena memory;
};

/* argv[0] is the command's name. The caller frees *o, even after a failure. */
bool options_parse(const command *c, int argc, char **argv, options *o, error *err);
void options_free(options *o);

/* The value that a flag was given for the nth time, from 0, or nullptr. */
const char *option_nth(const options *o, const flag *f, size_t n);
bool option_given(const options *o, const flag *f);

/* The value given, else the default, else nullptr or 0. */
const char *option_text(const options *o, const flag *f);
uint64_t option_integer(const options *o, const flag *f);
double option_number(const options *o, const flag *f);

/* The address that the flag was given, credentials included, or nullptr. It is not to be shown. */
const char *option_address(const options *o, const flag *f);

/* Whether `value` is among choices such as "fp32|int8". */
bool is_choice(const char *value, const char *choices);
