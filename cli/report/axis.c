#include "cli/report/axis.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

/* Of a step: 0.6 is on a tick of 0.2, though their quotient is not quite 3. */
static constexpr double slack = 1e-6;

void extent_add(extent *e, double value)
{
    if (!is_drawable(value))
        return;
    e->least = e->count > 0 ? fmin(e->least, value) : value;
    e->most = e->count > 0 ? fmax(e->most, value) : value;
    e->fractional |= value != floor(value);
    e->count++;
}

static bool has_width(extent e)
{
    return e.most - e.least > 1e-6 * fmax(fabs(e.least), fabs(e.most)) + 1e-100;
}

double round_step(extent *e, size_t steps)
{
    if (!has_width(*e))
        extent_add(e, 0);
    if (!has_width(*e))
        extent_add(e, 1);
    const double least = (e->most - e->least) / (double)steps * (1 - slack);
    const double power = pow(10, floor(log10(least))), lead = least / power;
    const double step = power * (lead <= 1 ? 1 : lead <= 2 ? 2 : lead <= 5 ? 5 : 10);
    return e->fractional ? step : fmax(step, 1);
}

axis axis_over(extent e, size_t steps, bool to_ticks)
{
    const double step = round_step(&e, steps);
    return (axis){to_ticks ? floor(e.least / step + slack) * step : e.least,
                  to_ticks ? ceil(e.most / step - slack) * step : e.most, .step = step};
}

double axis_place(const axis *a, double value)
{
    const double share = (value - a->least) / (a->most - a->least);
    return a->start + fmin(fmax(share, 0), 1) * (a->end - a->start);
}

bool axis_tick(const axis *a, size_t index, tick *out)
{
    const double multiple = ceil(a->least / a->step - slack) + (double)index;
    out->value = multiple * a->step;
    if (a->step >= 1e-5 && fmax(fabs(a->least), fabs(a->most)) < 1e9)
        snprintf(out->label, sizeof out->label, "%.*f", (int)fmax(0, ceil(-log10(a->step) - slack)),
                 out->value);
    else
        snprintf(out->label, sizeof out->label, "%.8g", out->value);
    return multiple <= a->most / a->step + slack;
}

size_t widest_label(const axis *a)
{
    size_t widest = 0;
    tick t;
    for (size_t i = 0; axis_tick(a, i, &t); i++)
        widest = max_size(widest, strlen(t.label));
    return widest;
}
