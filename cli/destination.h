/* The files that a run writes. None replaces an input and, without --force, none replaces anything,
 * even if another process made it during the run. */
#pragma once

#include <sys/stat.h>

#include "cli/options.h"

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Fails if a file is there that this run may not replace. */
bool check_replaceable(const options *o, const char *path, error *err);

/* The same, or if it cannot be written. Worth asking before a long run. */
bool check_destination(const options *o, const char *path, error *err);

/* Fails if `written` names the file of any of the `others`, whether or not it exists yet. */
bool check_apart(const options *o, const flag *written, const flag *const *others, error *err);

/* Renames a whole file, if `path` is replaceable at that moment. */
bool move_into_place(const options *o, const char *from, const char *path, error *err);

/* For a file that the library writes: appends a name beside `path` that no other run uses. Then
 * deliver_result moves that file into place. If another is in the way, it stays, with a note. */
bool interim_name(const char *path, buffer *name, error *err);
bool deliver_result(const options *o, const char *interim, const char *path, error *err);

/* Writes under an interim name, and delivers. */
bool write_result(const options *o, const char *path, str bytes, error *err);
