#include "cli/row_check.h"

#include "cli/terminal.h"
#include "io/cell.h"

bool check_row(row_check *c, const char *file, const table_row *row, error *err)
{
    if (c->encoding.names.count == 0)
        return true;
    id_array ids = {};
    const bool ok = table_encode(&c->encoding, row->text, &ids, err);
    const char *column = ok && !c->warned ? table_unseen_column(&c->encoding, ids.items) : nullptr;
    array_free(&ids);
    if (column) {
        warning("%s: row %zu: training saw no such category of %s; this and any others like it "
                "count as none",
                file, row->number, cell_quote(str_of(column)).text);
        c->warned = true;
    }
    return ok || FAIL_AT(err, "%s: row %zu", file, row->number);
}
