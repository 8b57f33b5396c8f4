/* A loss's centres. They are no part of the model, so they have a file of their own. */
#pragma once

#include "train/loss.h"

/* Does nothing for a loss without them. */
bool centres_save(const loss *l, const char *folder, error *err);

/* Overwrites the loss's centres with the folder's, if that has any of the same shape. `model`
 * started from that folder, and the centres follow its classes. */
bool centres_inherit(const loss *l, const trainable *model, const char *folder, error *err);

/* The loss that the folder's model was trained with, its centres added to the model's parameters.
 * Where the folder holds no centres, it is plain cross-entropy. */
bool centres_recall_loss(const trainable *model, const char *folder, loss *out, error *err);
