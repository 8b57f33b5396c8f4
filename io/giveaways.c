#include "io/giveaways.h"

#include <math.h>

#include "base/map.h"
#include "base/numbers.h"
#include "io/cell.h"
#include "io/classes.h"
#include "io/row.h"

/* What it takes to rule out chance: rows that are numbered, and rows that confirm a dependence. */
enum { LEAST_NUMBERED = 16, LEAST_CONFIRMING = 5 };

typedef struct {
    int *values;                   /* for each row, the same small number for the same cell */
    size_t distinct, words, whole; /* the last two count among the distinct cells */
    double minimum, maximum;
} profile;

static bool profile_cells(profile *p, const str *cells, size_t count, error *err)
{
    string_map seen = {};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if ((p->values[i] = map_get(&seen, cells[i])) != MAP_ABSENT)
            continue;
        p->values[i] = (int)p->distinct++;
        ok = map_put(&seen, cells[i], p->values[i], err);
        double value;
        p->words += !row_cell_value(cells[i], &value);
        p->whole += value == floor(value);
        p->minimum = fmin(p->minimum, value);
        p->maximum = fmax(p->maximum, value);
    }
    map_free(&seen);
    return ok;
}

static bool is_named_as_id(str name)
{
    return cell_listed(name, "idx,index,row,no,no.,#,uid,uuid,guid") || str_ends_with(name, "Id") ||
           str_ends_with(name, "ID") || str_ends_with(name, "_id") || str_ends_with(name, " id");
}

static bool numbers_rows(str name, const profile *p, size_t count)
{
    const bool dense =
        count >= LEAST_NUMBERED && p->whole == count && p->maximum - p->minimum < 2 * (double)count;
    return cell_listed(name, "id,unnamed: 0") ||
           (p->distinct == count && (dense || is_named_as_id(name)));
}

/* Whether each cause always comes with one effect. A cause that comes again confirms that, unless
 * its effect is the commonest, which chance would give too. All are below MAX_CLASSES. */
static bool determines(const int *causes, const int *effects, size_t count)
{
    int effect_of[MAX_CLASSES];
    memset(effect_of, -1, sizeof effect_of);
    size_t repeats_of[MAX_CLASSES] = {}, repeats = 0, commonest = 0;
    for (size_t i = 0; i < count; i++) {
        int *known = &effect_of[causes[i]];
        if (*known == effects[i])
            repeats++, commonest = max_size(commonest, ++repeats_of[*known]);
        else if (*known >= 0)
            return false;
        *known = effects[i];
    }
    return repeats - commonest >= LEAST_CONFIRMING;
}

/* A measurement may decide the label honestly, so only categories are suspected of that. */
static bool restates_label(str name, const profile *p, const int *labels, size_t count)
{
    if (cell_listed(name, "label,labels,target"))
        return true;
    const bool categories = 2 * p->words >= p->distinct;
    return p->distinct <= min_size(count / 2, MAX_CLASSES) &&
           (determines(labels, p->values, count) ||
            (categories && determines(p->values, labels, count)));
}

bool find_giveaway(str name, const str *cells, const int *labels, size_t count, const char **reason,
                   error *err)
{
    profile p = {calloc(count, sizeof *p.values), .minimum = INFINITY, .maximum = -INFINITY};
    const bool ok = (p.values || FAIL_MEMORY(err)) && profile_cells(&p, cells, count, err);
    if (ok)
        *reason = numbers_rows(name, &p, count)             ? "only tells the rows apart"
                  : restates_label(name, &p, labels, count) ? "gives the label away"
                                                            : nullptr;
    free(p.values);
    return ok;
}
