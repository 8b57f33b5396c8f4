/* The detectors, by name. */
#include "api/detector.h"
#include "base/c_locale.h"
#include "base/numbers.h"

/* Each is defined in detect/. */
extern const method fast_method, mlmd_method, mask_only_method, wdr_method, max_probability_method,
    fgws_method, gradmask_method, rde_method;

#define MLMD .needs_mlm = true, .probes_words = true
#define LEARNED .takes_attacks = true, .needs_attacks = true

static const detector_kind kinds[] = {
    {{"fast", "odd words, the label once they are restored, and a second opinion",
      .needs_mlm = true, .calibrates_itself = true},
     .method = &fast_method},
    {{"mlmd", "the share of refilled texts that keep the label", MLMD}, .method = &mlmd_method},
    {{"mlmd-m", "the same for masked texts, without a masked LM", .probes_words = true},
     .method = &mask_only_method},
    {{"mlmd-mlp", "an MLP on the refilled texts' sorted margins", MLMD, LEARNED},
     .method = &mlmd_method,
     &mlp_learner,
     .sorted = true},
    {{"mlmd-mlp-unsorted", "the same, in the words' order", MLMD, LEARNED},
     .method = &mlmd_method,
     &mlp_learner},
    {{"mlmd-xgboost", "boosted trees on the sorted margins", MLMD, LEARNED},
     .method = &mlmd_method,
     &forest_learner,
     .sorted = true},
    {{"mlmd-xgboost-unsorted", "the same, in the words' order", MLMD, LEARNED},
     .method = &mlmd_method,
     &forest_learner},
    {{"wdr", "boosted trees on how the logits react to each hidden word", .probes_words = true,
      LEARNED},
     .method = &wdr_method,
     &forest_learner},
    {{"max-prob", .summary = "the victim's own confidence"}, .method = &max_probability_method},
    {{"fgws", "how far the label falls when rare words become common synonyms",
      .needs_training = true, .takes_attacks = true},
     .method = &fgws_method},
    {{"gradmask", .summary = "how far it moves when the steepest token is masked"},
     .method = &gradmask_method},
    {{"rde", "how near the victim's features lie to those of its training texts",
      .needs_training = true},
     .method = &rde_method},
};

const buckler_method *buckler_method_at(size_t index)
{
    return index < COUNT_OF(kinds) ? &kinds[index].about : nullptr;
}

const detector_kind *detector_kind_named(const char *name, error *err)
{
    for (const detector_kind *k = kinds; k < kinds + COUNT_OF(kinds); k++)
        if (compare_caseless(name, k->about.name) == 0)
            return k;
    error_set(err, ERROR_USAGE, "found the detector \"%.40s\", expected one of", name);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        error_list(err, i, kinds[i].about.name);
    return nullptr;
}
