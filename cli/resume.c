#include "cli/resume.h"

#include <xxhash.h>

#include "base/numbers.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "io/file.h"

static bool is_among(const flag *f, const flag *const *flags)
{
    while (*flags && *flags != f)
        flags++;
    return *flags;
}

void put_deciding_run(page *p, const options *o, const models *m, const flag *const *also_idle)
{
    options deciding = *o;
    deciding.known = (typeof(deciding.known)){};
    for (size_t i = 0; i < o->known.count; i++) {
        const flag *f = o->known.items[i];
        if (!is_among(f, FLAGS(&flag_threads, &flag_json, &flag_output, &flag_force)) &&
            !is_among(f, also_idle))
            (void)array_push(&deciding.known, f, &p->failure);
    }
    put_run(p, &deciding, m);
    array_free(&deciding.known);
}

/* Piece by piece, so that a large input is never in memory as a whole. */
static bool hash_file(const char *path, uint64_t *hash, error *err)
{
    enum { PIECE_BYTES = 4 << 20 };
    XXH3_state_t *state = XXH3_createState();
    str bytes = {};
    const bool ok = (state || FAIL_MEMORY(err)) && file_map(path, &bytes, err);
    if (ok) {
        XXH3_64bits_reset_withSeed(state, *hash);
        for (size_t at = 0; at < bytes.size; at += PIECE_BYTES) {
            const str piece = str_slice(bytes, at, min_size(at + PIECE_BYTES, bytes.size));
            XXH3_64bits_update(state, piece.data, piece.size);
            file_release(piece);
        }
        *hash = XXH3_64bits_digest(state);
    }
    file_unmap(&bytes);
    XXH3_freeState(state);
    return ok;
}

bool hash_files(const options *o, const flag *const *files, uint64_t *hash, error *err)
{
    for (; *files; files++) {
        const char *path = option_text(o, *files);
        if (path && is_file(path) && !hash_file(path, hash, err))
            return false;
    }
    return true;
}

bool stamp_run(const options *o, const models *m, const flag *const *files, uint64_t *stamp,
               error *err)
{
    page p = {};
    put_deciding_run(&p, o, m, FLAGS(nullptr));
    *stamp = XXH3_64bits(p.text.items, p.text.count);
    const bool ok = page_check(&p, err) && hash_files(o, files, stamp, err);
    page_free(&p);
    return ok;
}

bool output_restart(output *out, const options *o, error *err)
{
    uint64_t stamp;
    return stamp_run(o, &(models){}, FLAGS(nullptr), &stamp, err) &&
           output_resume(out, o, (output_extent){}, stamp, err);
}

/* Each row is one line, so only what follows the last line break can be torn. */
output_extent whole_rows(str bytes)
{
    size_t lines = 0, size = 0;
    for (const char *end;
         size < bytes.size && (end = memchr(bytes.data + size, '\n', bytes.size - size)); lines++)
        size = (size_t)(end - bytes.data) + 1;
    const bool has_header = lines > 0 && !str_starts_with(bytes, "{");
    return (output_extent){lines - has_header, lines > has_header ? size : 0};
}

void note_resumption(output_extent kept, const char *path)
{
    if (kept.rows > 0)
        note("resuming after the %zu row%s in %s", kept.rows, plural(kept.rows), path);
}
