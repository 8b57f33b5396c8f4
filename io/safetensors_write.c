#include "io/file.h"
#include "io/json_write.h"
#include "io/safetensors.h"

static bool describe(buffer *header, const stored_tensor *t, size_t offset, error *err)
{
    bool ok = buffer_format(header, err, ",") && json_write_string(header, str_of(t->name), err) &&
              buffer_format(header, err, ":{\"dtype\":\"%s\",\"shape\":[",
                            t->type == DTYPE_F64 ? "F64" : "F32");
    for (size_t i = 0; ok && i < t->rank; i++)
        ok = buffer_format(header, err, i > 0 ? ",%zu" : "%zu", t->shape[i]);
    return ok && buffer_format(header, err, "],\"data_offsets\":[%zu,%zu]}", offset,
                               offset + stored_bytes(t));
}

bool safetensors_write(const char *path, const stored_tensor *tensors, size_t count, error *err)
{
    buffer header = {};
    bool ok = buffer_format(&header, err, "{\"__metadata__\":{\"format\":\"pt\"}");
    for (size_t i = 0, offset = 0; ok && i < count; offset += stored_bytes(&tensors[i++]))
        ok = describe(&header, &tensors[i], offset, err);
    /* Spaces pad it, so that the data can be read in place. */
    ok = ok && buffer_format(&header, err, "}%*s", (int)(7 - header.count % 8), "");

    draft_file draft;
    if ((ok = ok && draft_open(&draft, path, err))) {
        const uint64_t size = header.count;
        fwrite(&size, sizeof size, 1, draft.stream);
        fwrite(header.items, 1, header.count, draft.stream);
        for (size_t i = 0; i < count; i++)
            fwrite(tensors[i].data, 1, stored_bytes(&tensors[i]), draft.stream);
        ok = draft_commit(&draft, err);
    }
    array_free(&header);
    return ok;
}
