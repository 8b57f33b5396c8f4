/* The records and their fields are those of PKWARE's APPNOTE.TXT, section 4. */
#include "io/zip_index.h"

#include "base/numbers.h"
#include "io/binary.h"

typedef struct {
    const char *name, *signature;
    size_t size; /* of its fixed part */
} record_kind;

static const record_kind LOCAL_HEADER = {"local header", "PK\3\4", 30};
static const record_kind CENTRAL_HEADER = {"central header", "PK\1\2", 46};
static const record_kind END = {"end record", "PK\5\6", 22};
static const record_kind END64 = {"ZIP64 end record", "PK\6\6", 56};
static const record_kind END64_LOCATOR = {"ZIP64 locator", "PK\6\7", 20};

bool is_zip(str file)
{
    return str_starts_with(file, LOCAL_HEADER.signature);
}

static bool is_record_at(str archive, uint64_t at, const record_kind *kind)
{
    return at <= archive.size && archive.size - at >= kind->size &&
           str_starts_with(str_slice(archive, at, archive.size), kind->signature);
}

/* Gives the record's fixed part, and all that follows it. */
static bool record_at(str archive, uint64_t at, const record_kind *kind, str *record, str *rest,
                      error *err)
{
    if (!is_record_at(archive, at, kind))
        return FAIL(err, ERROR_FORMAT, "no zip %s at byte %zu", kind->name, (size_t)at);
    *rest = str_slice(archive, at, archive.size);
    return take_bytes(rest, kind->size, record, err);
}

static bool find_directory(str archive, uint64_t *offset, uint64_t *count, error *err)
{
    const size_t furthest = min_size(archive.size, END.size + UINT16_MAX); /* a comment's length */
    size_t back = END.size;
    while (back <= furthest && !is_record_at(archive, archive.size - back, &END))
        back++;
    if (back > furthest)
        return FAIL(err, ERROR_FORMAT, "the zip directory is missing: the file is cut short");

    const size_t end = archive.size - back, locator = end - END64_LOCATOR.size;
    *count = number_at(archive, end + 10, 2);
    *offset = number_at(archive, end + 16, 4);
    if (end < END64_LOCATOR.size || !is_record_at(archive, locator, &END64_LOCATOR))
        return true;
    str end64, rest;
    if (!record_at(archive, number_at(archive, locator + 8, 8), &END64, &end64, &rest, err))
        return false;
    *count = number_at(end64, 32, 8);
    *offset = number_at(end64, 48, 8);
    return true;
}

/* A 32-bit field of all ones stands for the next number in the ZIP64 block of the extra field. */
static bool widen_fields(str extra, uint64_t *fields, size_t count, error *err)
{
    enum { ZIP64_BLOCK = 1 };
    uint64_t id = 0;
    str block = {"", 0};
    for (size_t i = 0; i < count; i++) {
        if (fields[i] != UINT32_MAX)
            continue;
        while (id != ZIP64_BLOCK)
            if (!take_number(&extra, 2, &id, err) || !take_counted(&extra, 2, &block, err))
                return false;
        if (!take_number(&block, 8, &fields[i], err))
            return false;
    }
    return true;
}

static bool find_data(str archive, str central, str extra, str *data, error *err)
{
    enum { SIZE, PACKED_SIZE, OFFSET };
    uint64_t fields[] = {[SIZE] = number_at(central, 24, 4),
                         [PACKED_SIZE] = number_at(central, 20, 4),
                         [OFFSET] = number_at(central, 42, 4)};
    const bool encrypted = number_at(central, 8, 2) & 1, compressed = number_at(central, 10, 2);
    if (encrypted || compressed)
        return FAIL(err, ERROR_UNSUPPORTED, "it is compressed or encrypted, unlike torch.save's");
    str local, rest, skipped;
    return widen_fields(extra, fields, COUNT_OF(fields), err) &&
           record_at(archive, fields[OFFSET], &LOCAL_HEADER, &local, &rest, err) &&
           take_bytes(&rest, number_at(local, 26, 2) + number_at(local, 28, 2), &skipped, err) &&
           take_bytes(&rest, fields[SIZE], data, err);
}

bool zip_index_read(str archive, zip_index *entries, error *err)
{
    uint64_t at, count;
    if (!find_directory(archive, &at, &count, err))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        zip_entry entry;
        str central, rest, extra, comment;
        if (!record_at(archive, at, &CENTRAL_HEADER, &central, &rest, err) ||
            !take_bytes(&rest, number_at(central, 28, 2), &entry.name, err) ||
            !take_bytes(&rest, number_at(central, 30, 2), &extra, err) ||
            !take_bytes(&rest, number_at(central, 32, 2), &comment, err))
            return false;
        if (!find_data(archive, central, extra, &entry.data, err) ||
            !array_push(entries, entry, err))
            return FAIL_AT(err, "zip entry %.*s", STR_ARGS(entry.name));
        at = archive.size - rest.size;
    }
    return true;
}
