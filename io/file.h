/* Whole files: mapped for reading, replaced atomically for writing. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/str.h"

/* Follows symbolic links. */
bool is_file(const char *path);
bool is_folder(const char *path);

/* Whether both paths give one name in one folder. The file need not exist. */
bool is_same_place(const char *a, const char *b);

/* As mkdir -p. */
bool make_folders(const char *path, error *err);

/* Maps a regular file read-only. The caller gives *bytes to file_unmap. */
bool file_map(const char *path, str *bytes, error *err);
void file_unmap(str *bytes); /* accepts a zeroed str */

/* Drops the pages under part of a mapped file from this process's memory. It can still be read. */
void file_release(str part);

/* A file that appears under its name only once it is whole. Until then it is
 * PATH.XXXXXXXX.incomplete, and locked. */
typedef struct {
    FILE *stream;
    char *path, *temporary_path;
} draft_file;

/* Also removes the drafts of this path that killed processes have left. */
bool draft_open(draft_file *draft, const char *path, error *err);

/* Flushes to disk and renames into place. Either way the draft is closed afterwards. */
bool draft_commit(draft_file *draft, error *err);

/* Accepts a zeroed or closed draft. */
void draft_discard(draft_file *draft);

/* Opens, writes and commits a draft. */
bool file_write(const char *path, str bytes, error *err);
bool file_write_in(const char *folder, const char *name, str bytes, error *err);
