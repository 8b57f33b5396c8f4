/* Writing a new file, through gzip if its name ends in .gz. A zeroed sink is closed. */
#pragma once

#include <zlib.h>

#include "base/array.h"

typedef struct {
    gzFile stream;
    int fd;
    buffer path;
    size_t lines; /* begun so far */
    bool inside_line;
} sink;

/* Close the sink even if this fails. */
bool sink_open(sink *s, const char *folder, const char *name, error *err);
bool sink_write(sink *s, str bytes, error *err);

/* Succeeds once all is on the disk. */
bool sink_finish(sink *s, error *err);
void sink_close(sink *s);
