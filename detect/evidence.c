#include "detect/evidence.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/c_locale.h"
#include "base/clock.h"

uint64_t question(const char *format, ...)
{
    char words[512];
    va_list args;
    va_start(args, format);
    format_plainly(words, sizeof words, format, args);
    va_end(args);
    return XXH3_64bits(words, strlen(words));
}

store_key evidence_key(uint64_t asked, edit whole)
{
    const partner *other = whole.partner;
    const uint64_t beside =
        other ? XXH3_64bits_withSeed(other->text.data, other->text.size, other->comes_first) : 0;
    const XXH128_hash_t hash = XXH3_128bits_withSeed(whole.base.data, whole.base.size, beside);
    return (store_key){asked, {hash.low64, hash.high64}};
}

/* Fills in their entries' values, and shares the time out by the texts' sizes. */
static bool hear(inquiry *q, witness *w, const void *context, text_list texts, store_entry *entries,
                 error *err)
{
    str *heard = arena_alloc(&q->memory, texts.count, sizeof *heard, err);
    const double before = clock_processor_seconds() + q->recalled_seconds;
    if (!heard || !w(q, context, texts, heard, err))
        return false;
    const double seconds = clock_processor_seconds() + q->recalled_seconds - before;
    size_t bytes = 0;
    for (size_t i = 0; i < texts.count; i++)
        bytes += texts.texts[i].size + 1;
    for (size_t i = 0; i < texts.count; i++) {
        entries[i].value = heard[i];
        entries[i].seconds = seconds * (double)(texts.texts[i].size + 1) / (double)bytes;
    }
    return store_put(q->d->store, entries, texts.count, err);
}

bool gather(inquiry *q, uint64_t asked, witness *w, const void *context, text_list texts,
            str *evidence, error *err)
{
    memset(evidence, 0, texts.count * sizeof *evidence);
    if (!q->d->store)
        return !w || w(q, context, texts, evidence, err);

    store_entry *entries = arena_alloc(&q->memory, texts.count, sizeof *entries, err);
    str *unheard = arena_alloc(&q->memory, texts.count, sizeof *unheard, err);
    partner *partners = arena_alloc(&q->memory, texts.count, sizeof *partners, err);
    if (!entries || !unheard || !partners)
        return false;
    text_list rest = {unheard, texts.partners ? partners : nullptr, 0};
    for (size_t i = 0; i < texts.count; i++) {
        store_entry *entry = &entries[rest.count];
        entry->key = evidence_key(asked, unedited_at(texts, i));
        if (!store_get(q->d->store, entry, &q->memory, err))
            return false;
        q->recalled_seconds += entry->seconds;
        if ((evidence[i] = entry->value).data)
            continue;
        if (texts.partners)
            partners[rest.count] = texts.partners[i];
        unheard[rest.count++] = texts.texts[i];
    }
    if (!w || rest.count == 0)
        return true;
    if (!hear(q, w, context, rest, entries, err))
        return false;
    for (size_t i = 0; i < texts.count; i++)
        if (!evidence[i].data)
            evidence[i] = entries++->value;
    return true;
}

bool check_evidence(str evidence, size_t size, error *err)
{
    return evidence.size == size ||
           FAIL(err, ERROR_FORMAT, "the cache is damaged: an entry has %zu bytes, expected %zu",
                evidence.size, size);
}

/* The logits, and one more number that says whether the text was truncated. */
static bool answer(inquiry *q, const void *, text_list texts, str *evidence, error *err)
{
    const size_t outputs = victim_classifier(q->d->victim)->outputs, count = texts.count;
    edit *edits = arena_alloc(&q->memory, count, sizeof *edits, err);
    bool *truncated = arena_alloc(&q->memory, count, sizeof *truncated, err);
    float *logits = arena_alloc(&q->memory, count, outputs * sizeof *logits, err);
    float *row = arena_alloc(&q->memory, count, (outputs + 1) * sizeof *row, err);
    for (size_t i = 0; edits && i < count; i++)
        edits[i] = unedited_at(texts, i);
    if (!edits || !truncated || !logits || !row ||
        !victim_query(q->d->victim, q->d->report, edits, count, logits, truncated, err))
        return false;
    for (size_t i = 0; i < count; i++, row += outputs + 1) {
        memcpy(row, logits + i * outputs, outputs * sizeof *row);
        row[outputs] = truncated[i];
        evidence[i] = (str){(const char *)row, (outputs + 1) * sizeof *row};
    }
    return true;
}

const testimony *gather_answers(inquiry *q, text_list texts, error *err)
{
    const size_t outputs = victim_classifier(q->d->victim)->outputs;
    const uint64_t asked = question("answer 2 %" PRIx64 " %d", q->d->victim_hash, q->d->report);
    str *evidence = arena_alloc(&q->memory, texts.count, sizeof *evidence, err);
    testimony *answers = arena_alloc(&q->memory, texts.count, sizeof *answers, err);
    if (!evidence || !answers || !gather(q, asked, answer, nullptr, texts, evidence, err))
        return nullptr;
    for (size_t i = 0; i < texts.count; i++) {
        if (!check_evidence(evidence[i], (outputs + 1) * sizeof(float), err))
            return nullptr;
        const float *row = (const float *)evidence[i].data;
        answers[i] = (testimony){row, row[outputs] != 0};
    }
    return answers;
}
