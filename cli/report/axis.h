/* From values to places on a chart, with round numbers for ticks. */
#pragma once

#include <math.h>
#include <stddef.h>

/* Not NAN, nor so large that a difference could overflow. */
static inline bool is_drawable(double value)
{
    return fabs(value) < 1e100;
}

/* What some values span. A zeroed one is empty. */
typedef struct {
    size_t count;
    double least, most;
    bool fractional; /* not all are whole numbers */
} extent;

void extent_add(extent *e, double value); /* unless it is not drawable */

/* The least of 1, 2 or 5 times a power of ten that crosses it in at most `steps`. An extent
 * without a width is first stretched to zero. */
double round_step(extent *e, size_t steps);

typedef struct {
    double least, most, step;
    double start, end; /* the places of `least` and `most` */
} axis;

/* With `to_ticks` it grows to end in a tick on either side. The caller sets its places. */
axis axis_over(extent e, size_t steps, bool to_ticks);

/* A value beyond the axis is put at its end. */
double axis_place(const axis *a, double value);

typedef struct {
    double value;
    char label[24];
} tick;

/* False past the last one. */
bool axis_tick(const axis *a, size_t index, tick *out);

/* In characters. */
size_t widest_label(const axis *a);
