#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>

#include "net/remote_address.h"

/* What getopt_long returns for an operand, and for the first of the known flags. */
enum { OPERAND = 1, FIRST_FLAG = 256 };

typedef struct {
    ARRAY(struct option) entries;
    ARRAY(flag_alias) meanings; /* of those from FIRST_FLAG on */
} getopt_table;

bool is_choice(const char *value, const char *choices)
{
    for (;; choices++) {
        const str choice = {choices, strcspn(choices, "|")};
        if (str_is(choice, value))
            return true;
        choices += choice.size;
        if (!*choices)
            return false;
    }
}

static bool is_integer_within(const char *value, uint64_t least, uint64_t most)
{
    char *end;
    errno = 0;
    const uint64_t n = strtoull(value, &end, 10);
    return isdigit((unsigned char)*value) && !*end && errno == 0 && least <= n && n <= most;
}

static bool is_number(const char *value)
{
    char *end;
    return isfinite(strtod(value, &end)) && !*end;
}

static bool check_value(const flag *f, const char *value, error *err)
{
    if (f->kind != FLAG_SWITCH && !*value)
        return FAIL(err, ERROR_USAGE, "--%s is empty, expected %s", f->name, f->argument);
    if (f->kind == FLAG_CHOICE && !is_choice(value, f->argument))
        return FAIL(err, ERROR_USAGE, "--%s %s is not supported, expected %s", f->name, value,
                    f->argument);
    if (f->kind == FLAG_INTEGER && !is_integer_within(value, f->least, f->most))
        return FAIL(err, ERROR_USAGE,
                    "--%s is '%s', expected a whole number from %" PRIu64 " to %" PRIu64, f->name,
                    value, f->least, f->most);
    if (f->kind == FLAG_NUMBER && !is_number(value))
        return FAIL(err, ERROR_USAGE, "--%s is '%s', expected a number", f->name, value);
    return true;
}

/* Once, here, so that no message or result file can repeat them. */
static bool hide_credentials(options *o, given_flag *given, error *err)
{
    const char *argument = given->flag->argument;
    if (!argument || strcmp(argument, "MODEL") != 0 || !is_address(given->value))
        return true;
    remote_address parsed;
    if (!remote_address_parse(given->value, &o->memory, &parsed, err))
        return FAIL_AT(err, "--%s", given->spelling);
    given->address = given->value;
    given->value = parsed.name;
    return true;
}

static bool add_flag(options *o, flag_alias typed, const char *value, error *err)
{
    const flag *f = typed.flag;
    if (f->kind != FLAG_SWITCH && !f->repeatable && option_given(o, f))
        return FAIL(err, ERROR_USAGE, "--%s is given twice", f->name);
    given_flag given = {.flag = f, .value = value, .spelling = typed.name};
    return check_value(f, value, err) && hide_credentials(o, &given, err) &&
           array_push(&o->given, given, err);
}

static bool add_operand(options *o, const char *operand, error *err)
{
    if (!o->command->operands)
        return FAIL(err, ERROR_USAGE, "found '%s', expected only options", operand);
    return array_push(&o->operands, operand, err);
}

static bool list_spelling(getopt_table *table, flag_alias spelling, error *err)
{
    const struct option entry = {
        .name = spelling.name,
        .has_arg = spelling.flag->kind == FLAG_SWITCH ? no_argument : required_argument,
        .val = FIRST_FLAG + (int)table->meanings.count,
    };
    return array_push(&table->entries, entry, err) && array_push(&table->meanings, spelling, err);
}

static bool list_flags(options *o, getopt_table *table, error *err)
{
    for (const flag_group *const *group = o->command->groups; *group; group++)
        for (const flag *const *f = (*group)->flags; *f; f++)
            if (!list_spelling(table, (flag_alias){(*f)->name, *f}, err) ||
                !array_push(&o->known, *f, err))
                return false;
    for (const flag_alias *alias = o->command->aliases; alias && alias->name; alias++)
        if (!list_spelling(table, *alias, err))
            return false;
    return array_push(&table->entries, ((struct option){.name = "help", .val = 'h'}), err) &&
           array_push(&table->entries, (struct option){}, err);
}

static bool read_arguments(options *o, int argc, char **argv, const getopt_table *table, error *err)
{
    for (bool ok = true; ok;) {
        const char *argument = argv[optind];
        /* "-" keeps operands in place, and ":" leaves the messages to us. */
        const int found = getopt_long(argc, argv, "-:h", table->entries.items, nullptr);
        o->wants_help = found == 'h' && (argument[1] == '-' || !argument[2]); /* not "-happy" */
        if (found == -1 || o->wants_help)
            return true;
        if (found >= FIRST_FLAG)
            ok = add_flag(o, table->meanings.items[found - FIRST_FLAG], optarg ? optarg : "", err);
        else if (found == OPERAND)
            ok = add_operand(o, optarg, err);
        else if (found == ':')
            ok = FAIL(err, ERROR_USAGE, "%s needs a value", argument);
        else
            ok = FAIL(err, ERROR_USAGE, "'%s' is not an option of %s%s", argument, o->command->name,
                      argument[1] == '-' ? "" : " (put -- before a text that starts with a dash)");
    }
    return false;
}

bool options_parse(const command *c, int argc, char **argv, options *o, error *err)
{
    *o = (options){.command = c};
    getopt_table table = {};
    bool ok = list_flags(o, &table, err) && read_arguments(o, argc, argv, &table, err);
    for (int i = optind; ok && !o->wants_help && i < argc; i++) /* those after "--" */
        ok = add_operand(o, argv[i], err);
    array_free(&table.entries);
    array_free(&table.meanings);
    return ok;
}

void options_free(options *o)
{
    array_free(&o->known);
    array_free(&o->given);
    array_free(&o->operands);
    arena_free(&o->memory);
}

const char *option_nth(const options *o, const flag *f, size_t n)
{
    for (size_t i = 0; i < o->given.count; i++)
        if (o->given.items[i].flag == f && n-- == 0)
            return o->given.items[i].value;
    return nullptr;
}

const char *option_address(const options *o, const flag *f)
{
    for (size_t i = 0; i < o->given.count; i++)
        if (o->given.items[i].flag == f)
            return o->given.items[i].address;
    return nullptr;
}

bool option_given(const options *o, const flag *f)
{
    return option_nth(o, f, 0) != nullptr;
}

const char *option_text(const options *o, const flag *f)
{
    const char *value = option_nth(o, f, 0);
    return value ? value : f->fallback;
}

uint64_t option_integer(const options *o, const flag *f)
{
    const char *value = option_text(o, f);
    return value ? strtoull(value, nullptr, 10) : 0;
}

double option_number(const options *o, const flag *f)
{
    const char *value = option_text(o, f);
    return value ? strtod(value, nullptr) : 0;
}
