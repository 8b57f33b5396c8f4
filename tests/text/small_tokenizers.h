/* Small tokenizers whose ids can be worked out on paper, and a way to write them to disk. */
#pragma once

#include <stdio.h>

#include "tests/support/testing.h"
#include "text/tokenizer.h"

#define BYTES(literal) {literal, sizeof(literal) - 1}

typedef struct {
    const char *name;
    str bytes;
} file;

enum { MOST_FILES = 4 };

/* A file without a name ends the list, and a later file replaces an earlier one. */
typedef struct {
    file files[MOST_FILES];
} folder;

static const folder bert = {{
    {"vocab.txt", BYTES("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nt\nto\ntop\n##ps\n##s\ngood\no\n##o\n"
                        "creme\nCrème\n[\n]\nmask\n")},
}};

#define ROBERTA_TOKENS                                                                        \
    "{\"<s>\":0,\"<pad>\":1,\"</s>\":2,\"<unk>\":3,\"Ġ\":4,\"a\":5,\"b\":6,\"o\":7,\"bo\":8," \
    "\"ab\":9,\"abo\":10,\"Ġa\":11,\"oo\":12,\"âĢ\":13,\"<\":14,\"s\":15,\">\":16,\"<mask>\":17}"

static const folder roberta = {{
    {"vocab.json", BYTES(ROBERTA_TOKENS)},
    {"merges.txt", BYTES("#version: 0.2\nb o\na b\nab o\nĠ a\no o\n")},
}};

static const folder roberta_in_one_file = {{
    {"tokenizer.json",
     BYTES("{\"added_tokens\":[{\"id\":17,\"content\":\"<mask>\",\"lstrip\":true}],"
           "\"pre_tokenizer\":{\"type\":\"ByteLevel\",\"add_prefix_space\":false},"
           "\"post_processor\":{\"type\":\"RobertaProcessing\","
           "\"cls\":[\"<s>\",0],\"sep\":[\"</s>\",2]},"
           "\"model\":{\"vocab\":" ROBERTA_TOKENS ","
           "\"merges\":[\"b o\",[\"a\",\"b\"],\"ab o\",\"Ġ a\",\"o o\"]}}")},
    {"config.json", BYTES("{\"model_type\":\"roberta\"}")},
}};

/* A piece of a SentencePiece model. The score is the top half of a float. */
#define PIECE(size, text_size, text, score, type) \
    "\x0A" size "\x0A" text_size text "\x15\0\0" score "\x18" type
#define SCORE_0 "\0\0"
#define MINUS_1 "\x80\xBF"
#define MINUS_2 "\x00\xC0"

/* clang-format off */
#define ALBERT_PIECES                                \
    PIECE("\x0E", "\x05", "<pad>",  SCORE_0, "\x03") \
    PIECE("\x0E", "\x05", "<unk>",  SCORE_0, "\x02") \
    PIECE("\x0E", "\x05", "[CLS]",  SCORE_0, "\x03") \
    PIECE("\x0E", "\x05", "[SEP]",  SCORE_0, "\x03") \
    PIECE("\x0F", "\x06", "[MASK]", SCORE_0, "\x03") \
    PIECE("\x0C", "\x03", "▁",      MINUS_1, "\x01") \
    PIECE("\x0A", "\x01", "o",      MINUS_2, "\x01") \
    PIECE("\x0B", "\x02", "oo",     MINUS_2, "\x01") \
    PIECE("\x0D", "\x04", "▁a",     MINUS_1, "\x01")
/* clang-format on */
#define UNKNOWN_ID_1 "\x12\x03\xC0\x02\x01"
/* A precompiled map from the byte 1 to "o". */
#define MAP_1_TO_O               \
    "\x1A\x14\x12\x12\x0C\0\0\0" \
    "\0\0\0\0"                   \
    "\x01\x0D\0\0"               \
    "\0\0\0\x80"                 \
    "o\0"

static const folder albert = {{{"spiece.model", BYTES(ALBERT_PIECES UNKNOWN_ID_1 MAP_1_TO_O)}}};

static inline folder with_file(folder f, const char *name, str bytes)
{
    size_t i = 0;
    while (f.files[i].name)
        i++;
    f.files[i] = (file){name, bytes};
    return f;
}

static inline folder with_settings(folder f, const char *settings)
{
    return with_file(f, "tokenizer_config.json", str_of(settings));
}

static inline const char *write_folder(folder f)
{
    static int written;
    char name[64];
    written++;
    for (size_t i = 0; i < MOST_FILES && f.files[i].name; i++) {
        snprintf(name, sizeof name, "%d/%s", written, f.files[i].name);
        scratch_file(name, f.files[i].bytes);
    }
    snprintf(name, sizeof name, "%d", written);
    return scratch_path(name);
}

static inline tokenizer *open_folder(folder f)
{
    error err;
    tokenizer *t;
    assert_ok(tokenizer_open(write_folder(f), &t, &err));
    return t;
}

static inline id_array encode(const tokenizer *t, str text, size_t max_tokens,
                              bool expect_truncated)
{
    error err;
    id_array ids = {};
    bool truncated;
    assert_ok(tokenizer_encode(t, text, max_tokens, &ids, &truncated, &err));
    assert_int_equal(truncated, expect_truncated);
    return ids;
}
