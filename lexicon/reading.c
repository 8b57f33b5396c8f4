#include "lexicon/reading.h"

#include <utf8proc.h>
#include <xxhash.h>

#include "io/cell.h"
#include "io/data_folder.h"
#include "io/lines.h"

/* Python gives it a combining dot, so it must not become a plain "i". */
enum { CAPITAL_I_WITH_DOT = 0x130 };

str trimmed(str field)
{
    const str core = cell_trim(field);
    const bool quoted = core.size >= 2 && str_starts_with(core, "\"") && str_ends_with(core, "\"");
    return quoted ? str_slice(core, 1, core.size - 1) : core;
}

str lower_case(str word, word_room *room)
{
    size_t size = 0;
    for (size_t at = 0; at < word.size && size <= WORD_MAX_BYTES;) {
        const int32_t c = utf8_next(word, &at);
        if (c < 0x80)
            room->data[size++] = (char)(c >= 'A' && c <= 'Z' ? c | 0x20 : c);
        else
            size += (size_t)utf8proc_encode_char(c == CAPITAL_I_WITH_DOT ? c : utf8proc_tolower(c),
                                                 (uint8_t *)room->data + size);
    }
    return (str){room->data, size};
}

str composed(str word, word_room *room)
{
    int32_t parts[WORD_MAX_BYTES + 1];
    const utf8proc_option_t nfc = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    utf8proc_ssize_t size = utf8proc_decompose(
        (const uint8_t *)word.data, (utf8proc_ssize_t)word.size, parts, WORD_MAX_BYTES, nfc);
    if (size < 0 || size > WORD_MAX_BYTES)
        return word;
    size = utf8proc_reencode(parts, size, nfc);
    if (size < 0 || size > WORD_MAX_BYTES)
        return word;
    return (str){memcpy(room->data, parts, (size_t)size), (size_t)size};
}

/* *line is empty after the last. */
static bool keep_next_line(line_reader *r, arena *memory, str *line, error *err)
{
    text_line read;
    do {
        lines_forget(r);
        r->at.rows++;
        if (!lines_next(r, &read, err) || !text_check(read.text, err))
            return false;
    } while (read.whole.size > 0 && trimmed(read.text).size == 0);
    *line = (str){arena_copy(memory, read.text, err), read.text.size};
    return line->data != nullptr;
}

bool read_each_line(const char *path, arena *memory,
                    bool (*visit)(void *context, str line, error *err), void *context, error *err)
{
    line_reader r;
    bool ok = lines_open(&r, path, err) && lines_inspect(&r, err);
    for (str line = {.size = 1}; ok && line.size > 0;)
        if (!keep_next_line(&r, memory, &line, err) ||
            (line.size > 0 && !visit(context, line, err)))
            ok = FAIL_AT_ROW(err, &r, r.at.rows);
    lines_close(&r);
    return ok;
}

uint64_t hash_onto(uint64_t earlier, str bytes)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.size, earlier);
}

const char *lexicon_path(arena *memory, const char *name, error *err)
{
    const char *folder = data_path(memory, "lexicon", err);
    return folder ? arena_format(memory, err, "%s/%s", folder, name) : nullptr;
}
