/* Queues of orders, each with a thread that answers them in batches.
 *
 * A call to a model cannot be set aside. So orders that take different times wait in different
 * lanes, which run side by side, and within a lane the orders share each batch equally. A batch is
 * whatever waits when the last one ends: an idle lane starts at once. */
#pragma once

#include "cli/serve/service.h"

typedef struct lanes lanes;

enum { LANE_COUNT = 7 };

/* `depth` is the number of orders that a lane holds. The service must outlive the lanes. */
bool lanes_open(const service *s, size_t depth, lanes **out, error *err);
void lanes_close(lanes *all); /* accepts nullptr; every order must have been collected */

/* False if its lane is full. If not, the order is the lanes' until it is collected. */
bool lanes_submit(lanes *all, order *o);

/* It then ends as soon as it can, and must still be collected. */
void lanes_abandon(lanes *all, order *o);

/* A descriptor that is readable while an order waits to be collected. */
int lanes_bell(const lanes *all);

/* An order that has ended, or nullptr. */
order *lanes_collect(lanes *all);

typedef struct {
    const char *name;
    size_t orders; /* that wait or are being answered */
    uint64_t batches, texts;
} lane_figures;

lane_figures lanes_measure(lanes *all, size_t index);
