/* A prediction and a verdict as the members of a JSON object, for the commands and the server. */
#pragma once

#include "buckler.h"
#include "cli/page.h"

typedef struct {
    buckler_prediction prediction;
    const float *logits, *probabilities; /* [outputs] */
} prediction_row;

void put_prediction(page *p, const buckler_victim_info *victim, prediction_row row);
void put_verdict(page *p, const buckler_victim_info *victim, const buckler_verdict *v, str text);
