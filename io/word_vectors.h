/* Word vectors in GloVe's text format, plain or gzipped: on each line a word and its numbers,
 * between spaces. The line of two counts that word2vec and fastText put first is passed over. */
#pragma once

#include "io/lines.h"

enum { VECTOR_MAX_WIDTH = 4096 };

typedef struct {
    line_reader lines;
    size_t width;      /* of every vector; known from the first word on */
    str word, numbers; /* of the current line. After the last, `word` is empty */
} vector_reader;

/* Reads the first word. Close the reader even if this fails. */
bool vectors_open(vector_reader *r, const char *path, error *err);
void vectors_close(vector_reader *r);

bool vectors_next(vector_reader *r, error *err);

/* The current word's vector, [width]. Most of a file's numbers are never needed. */
bool vectors_parse(const vector_reader *r, float *vector, error *err);
