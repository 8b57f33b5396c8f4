#include "io/row.h"

#include <math.h>

#include "io/cell.h"

#define MISSING_VALUES ",-,?,na,n/a,#n/a,nan,null,none"

size_t row_cell_count(str row)
{
    size_t count = 1;
    for (size_t i = 0; i < row.size; i++)
        count += row.data[i] == CELL_SEPARATOR;
    return count;
}

bool row_cell_value(str cell, double *value)
{
    if (!isnan(*value = cell_number(cell)))
        return true;
    if (cell_listed(cell, "inf,+inf,infinity,+infinity"))
        *value = INFINITY;
    else if (cell_listed(cell, "-inf,-infinity"))
        *value = -INFINITY;
    return !isnan(*value) || cell_listed(cell, MISSING_VALUES);
}
