/* Checking the settings that training and attacks are given. */
#pragma once

#include "attacks/gradient.h"
#include "buckler.h"

/* The index of `name`, which may be nullptr, among `names`. */
bool choose(const char *what, const char *name, const char *const *names, int count, int *out,
            error *err);

typedef struct {
    const char *name;
    double value, least, limit; /* it may equal `least`, but not `limit` */
} figure;

bool check_figure(figure f, error *err);

/* Checks each, and appends it as a JSON member that follows another. */
bool write_figures(const figure *figures, size_t count, buffer *out, error *err);

/* Checks *given, and fills in its defaults. */
bool settle_gradient_attack(buckler_gradient_attack *given, gradient_attack *out, error *err);

/* The texts, checked and in `memory`. With no `classes`, labels are ignored. */
bool check_examples(buckler_examples given, size_t classes, arena *memory, labelled_texts *out,
                    error *err);
