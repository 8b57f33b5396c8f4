#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/each.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "io/file.h"

/* Commands have flags of their own for these, so this goes by their names. */
static bool is_input(const options *o, const struct stat *file)
{
    struct stat input;
    for (size_t i = 0; i < o->given.count; i++) {
        const given_flag *given = &o->given.items[i];
        if (is_choice(given->flag->name, "input|train|attacks|vectors|cache") &&
            stat(given->value, &input) == 0 && is_same_file(file, &input))
            return true;
    }
    return fstat(STDIN_FILENO, &input) == 0 && is_same_file(file, &input);
}

bool check_replaceable(const options *o, const char *path, error *err)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return errno == ENOENT || FAIL_ERRNO(err, path);
    if (!S_ISREG(file.st_mode))
        return FAIL(err, ERROR_IO, "%s: not a regular file, so results cannot go there", path);
    if (is_input(o, &file))
        return FAIL(err, ERROR_IO, "%s: this is the input, so results cannot go there", path);
    if (!option_given(o, &flag_force))
        return FAIL(err, ERROR_IO, "%s: already exists; --force replaces it", path);
    return true;
}

bool check_destination(const options *o, const char *path, error *err)
{
    draft_file trial = {};
    const bool ok = check_replaceable(o, path, err) && draft_open(&trial, path, err);
    draft_discard(&trial);
    return ok;
}

static bool is_one_file(const char *a, const char *b)
{
    struct stat first, second;
    return is_same_place(a, b) ||
           (stat(a, &first) == 0 && stat(b, &second) == 0 && is_same_file(&first, &second));
}

bool check_apart(const options *o, const flag *written, const flag *const *others, error *err)
{
    const char *path = option_text(o, written);
    for (; path && *others; others++)
        ARRAY_EACH (g, &o->given)
            if (g->flag == *others && is_one_file(path, g->value))
                return FAIL(err, ERROR_USAGE, "--%s and --%s are both %s", written->name,
                            g->spelling, path);
    return true;
}

/* The first way leaves no gap between looking and renaming, but not every file system has it. */
bool move_into_place(const options *o, const char *from, const char *path, error *err)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
           (check_replaceable(o, path, err) && (rename(from, path) == 0 || FAIL_ERRNO(err, path)));
}

bool interim_name(const char *path, buffer *name, error *err)
{
    uint32_t nonce;
    if (getrandom(&nonce, sizeof nonce, 0) < 0)
        return FAIL_ERRNO(err, path);
    return buffer_format(name, err, "%s.%08x", path, nonce);
}

bool deliver_result(const options *o, const char *interim, const char *path, error *err)
{
    if (move_into_place(o, interim, path, err))
        return true;
    if (is_file(path))
        note("this run's result is in %s", interim);
    else
        unlink(interim);
    return false;
}

bool write_result(const options *o, const char *path, str bytes, error *err)
{
    buffer interim = {};
    const bool ok = interim_name(path, &interim, err) && file_write(interim.items, bytes, err) &&
                    deliver_result(o, interim.items, path, err);
    array_free(&interim);
    return ok;
}
