/* The members of a zip or tar archive in turn, on libarchive. Any other file is one member. */
#pragma once

#include <zlib.h>

#include "base/array.h"
#include "net/watcher.h"

typedef struct {
    struct archive *archive;
    gzFile file;
    const char *own_name;
    uint64_t unpacked, limit; /* bytes, with those of members that are passed over */
    watcher watcher;
    char packed[1 << 16], piece[1 << 16];
} unpacker;

/* Its progress counts the file's bytes. Close the unpacker even if this fails. */
bool unpacker_open(unpacker *u, const char *path, const char *own_name, uint64_t limit, watcher w,
                   error *err);
void unpacker_close(unpacker *u);

/* Moves to the next regular file. *name is nullptr after the last, once the checksums have held. */
bool unpacker_next(unpacker *u, const char **name, error *err);

/* The member's next bytes, which last until the next call. They are empty at its end. */
bool unpacker_read(unpacker *u, str *piece, error *err);

/* Replaces *whole with the rest of the member. */
bool unpacker_read_all(unpacker *u, buffer *whole, error *err);
