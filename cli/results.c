#include "cli/results.h"

#include "base/each.h"

void put_prediction(page *p, const buckler_victim_info *victim, prediction_row row)
{
    put_integer(p, "label", (uint64_t)row.prediction.label);
    put_string(p, "label_name", victim->label_names[row.prediction.label]);
    put_floats(p, "logits", row.logits, victim->outputs);
    put_floats(p, "probabilities", row.probabilities, victim->outputs);
    put_bool(p, "truncated", row.prediction.truncated);
}

void put_verdict(page *p, const buckler_victim_info *victim, const buckler_verdict *v, str text)
{
    put_number(p, "score", v->score);
    if (v->decision == BUCKLER_UNDECIDED)
        put_null(p, "adversarial");
    else
        put_bool(p, "adversarial", v->decision == BUCKLER_ADVERSARIAL);
    put_integer(p, "label", (uint64_t)v->label);
    put_string(p, "label_name", victim->label_names[v->label]);
    if (v->decision == BUCKLER_UNDECIDED)
        put_null(p, "repaired_label");
    else
        put_integer(p, "repaired_label", (uint64_t)v->repaired_label);
    put_string(p, "status", v->checked_words > 0 ? "scored" : "unscored");
    put_bool(p, "truncated", v->truncated);
    put_integer(p, "checked_words", v->checked_words);
    put_integer(p, "unchecked_words", v->unchecked_words);
    put_open(p, "suspects", '[');
    FOR_EACH (s, v->suspects, v->suspect_count) {
        put_open(p, nullptr, '{');
        put_integer(p, "start", s->start);
        put_integer(p, "end", s->end);
        put_bytes(p, "word", str_slice(text, s->start, s->end));
        put_close(p, '}');
    }
    put_close(p, ']');
}
