/* How forest_learner's list of floats is laid out: one tree after another. */
#pragma once

#include "calibrate/learner.h"

enum { TREE_DEPTH = 3, TREE_LEAVES = 1 << TREE_DEPTH, TREE_SPLITS = TREE_LEAVES - 1 };

typedef struct {
    float feature; /* its index */
    float bound;   /* lower values go left */
} tree_split;

/* Every tree is complete, so it holds no links that damage could bend. Node n has the children
 * 2n + 1 and 2n + 2, and the leaves follow the splits. A branch that ended early has equal
 * leaves. */
typedef struct {
    tree_split splits[TREE_SPLITS];
    float leaves[TREE_LEAVES]; /* parts of the log-odds */
} decision_tree;

enum { TREE_FLOATS = sizeof(decision_tree) / sizeof(float) };

/* The list opens with the number of trees. */
enum { FOREST_HEADER_FLOATS = 1 };
