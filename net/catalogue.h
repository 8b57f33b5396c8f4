/* What can be downloaded by name: where it comes from, and what becomes of it. Every path that is
 * written comes from here, and none from an archive. */
#pragma once

#include "base/str.h"
#include "buckler.h"

enum { MAX_SOURCES = 6, MAX_PRODUCTS = 4, MAX_GROUPS = 4 };

typedef struct {
    const char *address; /* without its https:// */
    const char *hash;    /* as in a remote_file; nullptr where none is published */
} source;

/* A file that lands in the data folder. It is gzipped if its name says so. */
typedef struct {
    const char *file;
    /* A shell pattern for the one member that it is made of. A source that is not an archive is a
     * member under its own name. */
    const char *member;
    size_t lines;         /* that it must come to, unless 0 */
    bool from_word_lists; /* the member is a JSON object of lists; each becomes a line of TSV */
    const char *content;  /* in place of a member */
    bool optional;        /* the resource is whole without it */
} product;

/* The members that hold the texts of one class. */
typedef struct {
    const char *members;
    int label;
    size_t texts;
    bool for_test;
} text_group;

/* Loose texts, which become a data set's training and test files. */
typedef struct {
    const char *encoding; /* nullptr if there are none */
    bool text_per_line;   /* or else a text for each member */
    size_t test_one_in;   /* of each class, where the source has no split */
    text_group groups[MAX_GROUPS];
} text_layout;

typedef enum { DATA_SET, LEXICON, WORD_MODEL } resource_kind;

/* Lists end at a zeroed item. */
typedef struct {
    buckler_resource about;
    resource_kind kind;
    const char *folder;
    uint64_t megabytes; /* limits each source, both as it is fetched and unpacked */
    source sources[MAX_SOURCES + 1];
    product products[MAX_PRODUCTS + 1]; /* a data set's begin with its training and test files */
    text_layout loose;
    const char *by_hand; /* the page to go to, in place of sources */
} resource;

static inline const char *source_name(const source *s)
{
    return strrchr(s->address, '/') + 1;
}

static inline uint64_t source_limit(const resource *r)
{
    return r->megabytes * 1000000;
}

/* nullptr if there is none. */
const resource *catalogue_find(const char *name);

/* The resource, and its file, that all word models share. */
#define WORD_LIST_RESOURCE "textattack-words"
#define WORD_LIST_FILE "glove.wordlist.npy"
