#include "io/cell.h"

#include <math.h>
#include <stdio.h>
#include <utf8proc.h>

#include "base/utf8.h"
#include "io/decimal.h"
#include "io/json_write.h"

enum { QUOTED_MAX_BYTES = 32, NUMBER_MAX_BYTES = 63 };

str cell_trim(str cell)
{
    size_t start = 0, end = cell.size;
    for (size_t at = 0; at < end && is_whitespace(utf8_next(cell, &at));)
        start = at;
    while (end > start) {
        size_t last = end - 1;
        while (last > start && (cell.data[last] & 0xC0) == 0x80)
            last--;
        size_t at = last;
        if (!is_whitespace(utf8_next(cell, &at)) || at != end)
            break;
        end = last;
    }
    return end > start ? str_slice(cell, start, end) : str_of("");
}

int cell_compare(str a, str b)
{
    a = cell_trim(a), b = cell_trim(b);
    size_t i = 0, j = 0;
    while (i < a.size && j < b.size) {
        const int order = utf8proc_tolower(utf8_next(a, &i)) - utf8proc_tolower(utf8_next(b, &j));
        if (order != 0)
            return order;
    }
    return (i < a.size) - (j < b.size);
}

double cell_number(str cell)
{
    cell = cell_trim(cell);
    if (cell.size == 0 || cell.size > NUMBER_MAX_BYTES)
        return NAN;
    char text[NUMBER_MAX_BYTES + 1] = {}, *end;
    memcpy(text, cell.data, cell.size);
    char *comma = strchr(text, ',');
    if (strspn(text, "0123456789+-.,eE") < cell.size || (comma && strlen(comma + 1) == 3))
        return NAN;
    if (comma)
        *comma = '.';
    const double value = decimal_parse(text, &end);
    return *end ? NAN : value;
}

int cell_truth(str cell)
{
    return cell_equal(cell, str_of("true")) ? 1 : cell_equal(cell, str_of("false")) ? 0 : -1;
}

str cell_list_next(str *list)
{
    const char *comma = memchr(list->data, ',', list->size);
    const str item = {list->data, comma ? (size_t)(comma - list->data) : list->size};
    *list = comma ? str_slice(*list, item.size + 1, list->size) : (str){};
    return cell_trim(item);
}

bool cell_listed(str cell, const char *list)
{
    for (str rest = list ? str_of(list) : (str){}; rest.data;)
        if (cell_equal(cell, cell_list_next(&rest)))
            return true;
    return false;
}

quoted_cell cell_quote(str cell)
{
    size_t end = 0;
    while (end < cell.size && end < QUOTED_MAX_BYTES)
        utf8_next(cell, &end);

    quoted_cell out = {"a value"};
    buffer escaped = {};
    error ignored;
    if (json_write_string(&escaped, (str){cell.data, end}, &ignored))
        snprintf(out.text, sizeof out.text, "%s%s", escaped.items, end < cell.size ? "..." : "");
    array_free(&escaped);
    return out;
}

quoted_cell cells_quote(const str *cells, size_t count)
{
    quoted_cell out = {""};
    char *end = out.text;
    for (size_t i = 0; i < count; i++) {
        const quoted_cell next = cell_quote(cells[i]);
        const size_t room = sizeof out.text - (size_t)(end - out.text);
        const bool fits = strlen(next.text) + sizeof ", , ..." <= room;
        end = stpcpy(stpcpy(end, i > 0 ? ", " : ""), fits ? next.text : "...");
        if (!fits)
            break;
    }
    return out;
}
