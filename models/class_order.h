/* Training data may list a checkpoint's classes in another order. What the checkpoint has learnt of
 * each class then has to follow its name. */
#pragma once

#include "nn/linear.h"

/* Trading each place i, in turn, with place swaps[i] brings every `stored` name that is `wanted` to
 * where it is wanted. Case does not count. nullptr on failure. */
const size_t *class_swaps_for(const char *const *stored, const char *const *wanted, size_t count,
                              arena *memory, error *err);

/* Each makes those trades, unless `swaps` is nullptr. The head is one that is being trained. */
void swap_class_rows(const size_t *swaps, tensor rows);
void swap_head_rows(const size_t *swaps, const linear *head);
