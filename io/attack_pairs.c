#include "io/attack_pairs.h"

enum { LONGEST_HEADING = 100 };

/* What follows the heading that `text` starts with. Its data is nullptr if there is none. */
static str after_heading(str text)
{
    static const char opening[] = "[[[[", closing[] = "]]]]: ";
    if (!str_starts_with(text, opening))
        return (str){};
    for (size_t at = strlen(opening);
         at < text.size && at < LONGEST_HEADING && text.data[at] != '\n'; at++)
        if (str_starts_with(str_slice(text, at, text.size), closing))
            return str_slice(text, at + strlen(closing), text.size);
    return (str){};
}

static bool split(str printed, str *first, str *second)
{
    const str rest = after_heading(printed);
    for (size_t at = 0; at < rest.size; at++) {
        if (rest.data[at] == '\n' &&
            (*second = after_heading(str_slice(rest, at + 1, rest.size))).data) {
            *first = str_slice(rest, 0, at);
            return true;
        }
    }
    return false;
}

void split_printed_pair(attack_result *r)
{
    attack_result pair = *r;
    if (split(r->original, &pair.original, &pair.original_second) &&
        split(r->perturbed, &pair.perturbed, &pair.perturbed_second))
        *r = pair;
}

void add_fixed_side(attack_result *r, str fixed, bool comes_first)
{
    r->original_second = comes_first ? r->original : fixed;
    r->perturbed_second = comes_first ? r->perturbed : fixed;
    if (comes_first)
        r->original = r->perturbed = fixed;
}

static bool same_second(str a, str b)
{
    return a.data && b.data ? str_equal(a, b) : a.data == b.data;
}

bool same_original(const attack_result *a, const attack_result *b)
{
    return str_equal(a->original, b->original) &&
           same_second(a->original_second, b->original_second);
}

bool same_perturbed(const attack_result *a, const attack_result *b)
{
    return str_equal(a->perturbed, b->perturbed) &&
           same_second(a->perturbed_second, b->perturbed_second);
}
