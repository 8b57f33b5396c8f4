/* The attacks that have names. Each combines transformations, constraints and a search. */
#pragma once

#include "attacks/constraints.h"
#include "attacks/transformations.h"

typedef enum { SYNONYMS_NONE, SYNONYMS_WORDNET, SYNONYMS_COUNTERFITTED } synonym_source;

enum { MOST_TRANSFORMATIONS = 5 };

struct recipe {
    const char *name;
    const char *class_name; /* TextAttack's, or nullptr */
    const char *summary;
    /* It works on the victim's own tokens, and also changes a text that the victim gets wrong. */
    bool blind;
    synonym_source synonyms;
    transformation transformations[MOST_TRANSFORMATIONS];
    constraints constraints;

    /* Changes a->text, and may do so in any way. What it leaves is judged afterwards. */
    bool (*search)(attempt *a, error *err);
};

/* nullptr past the last. */
const recipe *recipe_at(size_t index);

/* By either name, in any case. nullptr on failure. */
const recipe *recipe_named(const char *name, error *err);

bool recipe_needs_embedder(const recipe *r);
bool recipe_needs_mlm(const recipe *r);
