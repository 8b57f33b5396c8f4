/* A trainable model's gradients against finite differences. */
#pragma once

#include "train/loss.h"

/* Gives the model random weights of that deviation. Then checks some values of every parameter, and
 * of the input, with dropout on; and that only a learning pass touches the weights' gradients. */
void check_gradients(const trainable *model, labelled_texts texts, loss_kind kind,
                     double deviation);
