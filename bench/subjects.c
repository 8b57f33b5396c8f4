#include "bench/subjects.h"

#include "models/kinds.h"

bool classifier_open(const char *name, const buckler_options *options, classifier *out, error *err)
{
    return open_classifier(name, options->isa, options->threads, out, err);
}

bool pipeline_open(const char *victim_name, const char *mlm_name, const char *guard,
                   const buckler_options *options, pipeline *p, error *err)
{
    const buckler_detector_options chosen = {guard ? nullptr : "mlmd", .guard = guard};
    const buckler_method *method;
    buckler_error cause;
    return succeeded(buckler_detector_options_check(&chosen, &method, &cause), &cause, err) &&
           succeeded(buckler_victim_open(victim_name, options, &p->victim, &cause), &cause, err) &&
           (!method->needs_mlm ||
            succeeded(buckler_mlm_open(mlm_name, options, &p->mlm, &cause), &cause, err)) &&
           succeeded(buckler_detector_open(p->victim, p->mlm, &chosen, &p->detector, &cause),
                     &cause, err);
}

void pipeline_close(pipeline *p)
{
    buckler_detector_close(p->detector);
    buckler_mlm_close(p->mlm);
    buckler_victim_close(p->victim);
}

bool pipeline_score(pipeline *p, str text, double *score, error *err)
{
    const buckler_text input = {text.data, text.size};
    buckler_verdict verdict;
    buckler_error cause;
    if (!succeeded(buckler_detect(p->detector, &input, 1, &verdict, &cause), &cause, err))
        return false;
    *score = verdict.score;
    buckler_verdicts_release(&verdict, 1);
    return true;
}
