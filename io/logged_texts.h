/* The texts in a row of an attack's table, for any reader of one. attack_log.c defines these. */
#pragma once

#include "io/attack_log.h"
#include "io/records.h"

/* Room for a row's texts. A zeroed one is empty. */
typedef struct {
    buffer original, perturbed;
    arena exact;
} logged_texts;

/* The texts that the two cells of a table's row stand for. Those of *out point into the room. */
bool logged_texts_read(logged_texts *room, const record *r, str original_cell, str perturbed_cell,
                       attack_result *out, error *err);
void logged_texts_free(logged_texts *room);
