/* What the files that load a tokenizer share.
 *
 * As in transformers, a tokenizer's class and its tokenizer_config.json decide the rules, and
 * tokenizer.json or the older files supply the vocabulary. Only a tokenizer without a class of its
 * own takes its rules from tokenizer.json. */
#pragma once

#include "io/json.h"
#include "text/tokenizer_parts.h"

/* In the order in which those that a vocabulary lacks are given ids. */
typedef enum {
    ROLE_BOS,
    ROLE_EOS,
    ROLE_UNK,
    ROLE_SEP,
    ROLE_PAD,
    ROLE_CLS,
    ROLE_MASK,
    ROLE_COUNT,
} token_role;

typedef struct loader loader;

typedef struct {
    const char *name, *model_type;
    model_kind kind;
    const char *older_file;
    bool (*read_older_file)(loader *l, const char *path);
    character_rules (*read_rules)(const json *settings); /* nullptr if it has none */
    const char *const *tokens;                           /* the defaults, by role */
    token_role start, end;
    pair_layout pair;
} tokenizer_class;

struct loader {
    tokenizer *t;
    const char *folder;
    const tokenizer_class *class; /* nullptr if it has none of its own */
    const json *settings;         /* tokenizer_config.json; like the next two, it may be nullptr */
    const json *special_tokens;   /* special_tokens_map.json */
    const json *whole;            /* tokenizer.json */
    ARRAY(str) control_pieces;    /* SentencePiece's special tokens */
    arena memory;                 /* for what is not needed after loading */
    error *err;
};

/* The path of a file in the tokenizer's folder, or nullptr. */
const char *loader_path(loader *l, const char *name);

/* Reads a file that holds a JSON object. *object is nullptr if there is no such file. */
bool loader_read_json(loader *l, const char *name, const json **object);

/* ---- tokenizer_json.c ---- */

bool read_tokenizer_json(loader *l);

/* From an object of tokens and their ids. */
bool read_vocabulary_object(loader *l, const json *object);

/* ---- tokenizer_older.c ---- */

bool read_vocab_txt(loader *l, const char *path);
bool read_vocab_json_and_merges(loader *l, const char *path);
bool read_albert_spiece(loader *l, const char *path);
bool read_xlm_roberta_spiece(loader *l, const char *path);

/* ---- tokenizer_specials.c ---- */

/* Empty if no token has that role. */
str token_in_role(const loader *l, token_role role);

/* Needs the vocabulary and the normalizer. */
bool load_added_tokens(loader *l);
