#include <stddef.h>

#include "api/handles.h"

_Static_assert(sizeof(buckler_span) == sizeof(span) &&
                   offsetof(buckler_span, end) == offsetof(span, end),
               "suspects are handed over as they are");

static buckler_decision decide(const buckler_detector_info *info, const mlmd_result *r)
{
    if (info->has_threshold && r->score < info->threshold)
        return BUCKLER_ADVERSARIAL;
    return info->has_threshold && !r->mostly_unchecked ? BUCKLER_CLEAN : BUCKLER_UNDECIDED;
}

static buckler_verdict judge(const buckler_detector_info *info, const mlmd_result *r)
{
    const buckler_decision decision = decide(info, r);
    return (buckler_verdict){
        .score = r->score,
        .decision = decision,
        .label = r->label,
        .repaired_label = decision == BUCKLER_ADVERSARIAL ? r->rival_label
                          : decision == BUCKLER_CLEAN     ? r->label
                                                          : -1,
        .truncated = r->truncated,
        .checked_words = r->checked_words,
        .unchecked_words = r->unchecked_words,
        .suspects = (buckler_span *)r->suspects,
        .suspect_count = r->suspect_count,
    };
}

buckler_status buckler_detect_pairs(buckler_detector *detector, const buckler_text *texts,
                                    buckler_partners partners, size_t count,
                                    buckler_verdict *verdicts, buckler_error *err)
{
    error cause;
    arena memory = {0};
    text_list checked;
    mlmd_result *results = arena_alloc(&memory, count, sizeof *results, &cause);
    const bool ok = results && detector_check_side(detector, partners, &cause) &&
                    check_pairs(texts, partners, count, &memory, &checked, &cause) &&
                    mlmd_score(&detector->mlmd, checked, results, &cause);
    for (size_t i = 0; ok && i < count; i++)
        verdicts[i] = judge(&detector->info, &results[i]);
    arena_free(&memory);
    return status_of(ok, &cause, err);
}

buckler_status buckler_detect(buckler_detector *detector, const buckler_text *texts, size_t count,
                              buckler_verdict *verdicts, buckler_error *err)
{
    return buckler_detect_pairs(detector, texts, (buckler_partners){0}, count, verdicts, err);
}

void buckler_verdicts_release(buckler_verdict *verdicts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(verdicts[i].suspects);
        verdicts[i].suspects = NULL;
        verdicts[i].suspect_count = 0;
    }
}
