#include "cli/batch.h"

#include "base/parcel.h"

typedef struct {
    size_t count, first;
    uint16_t paired, partners_come_first;
    uint32_t labelled;
} heading;

batch batch_slice(batch b, size_t first, size_t end)
{
    b.texts += first;
    if (b.rows)
        b.rows += first;
    if (b.partners.texts)
        b.partners.texts += first;
    b.first += first;
    b.count = end - first;
    return b;
}

const int *batch_labels(batch b, arena *memory, error *err)
{
    int *labels = arena_alloc(memory, b.count, sizeof *labels, err);
    for (size_t i = 0; labels && i < b.count; i++)
        labels[i] = b.rows[i].label;
    return labels;
}

static bool put_texts(buffer *parcel, const buckler_text *texts, size_t count, error *err)
{
    for (size_t i = 0; texts && i < count; i++)
        if (!parcel_put(parcel, texts[i].data, texts[i].size, err))
            return false;
    return true;
}

bool batch_put(buffer *parcel, batch b, error *err)
{
    const heading h = {b.count, b.first, b.partners.texts != nullptr, b.partners.come_first,
                       b.labelled};
    return PARCEL_PUT(parcel, h, err) &&
           parcel_put(parcel, b.rows, b.rows ? b.count * sizeof *b.rows : 0, err) &&
           put_texts(parcel, b.texts, b.count, err) &&
           put_texts(parcel, b.partners.texts, b.count, err);
}

bool batch_take(str *parcel, arena *memory, batch *out, error *err)
{
    const heading h = PARCEL_TAKE(parcel, heading);
    const str rows = parcel_take(parcel);
    const size_t count = h.paired ? 2 * h.count : h.count;
    buckler_text *texts = arena_alloc(memory, count, sizeof *texts, err);
    if (!texts)
        return false;
    for (size_t i = 0; i < count; i++) {
        const str text = parcel_take(parcel);
        texts[i] = (buckler_text){text.data, text.size};
    }
    *out = (batch){texts,   rows.size > 0 ? (const row_info *)rows.data : nullptr,
                   h.count, {h.paired ? texts + h.count : nullptr, h.partners_come_first},
                   h.first, h.labelled};
    return true;
}
