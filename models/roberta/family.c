#include "models/roberta/family.h"

#include <string.h>

#include "base/numbers.h"

static const config_keys bert_keys = {
    "hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size", "hidden_act",
};

static const config_keys distilbert_keys = {
    "dim", "n_layers", "n_heads", "hidden_dim", "activation",
};

static const layer_names bert_layer = {
    .stem = "encoder.layer.",
    .query = "attention.self.query",
    .key = "attention.self.key",
    .value = "attention.self.value",
    .mix = "attention.output.dense",
    .attention_norm = "attention.output.LayerNorm",
    .up = "intermediate.dense",
    .down = "output.dense",
    .output_norm = "output.LayerNorm",
};

static const layer_names albert_layer = {
    .stem = "encoder.albert_layer_groups.",
    .query = "attention.query",
    .key = "attention.key",
    .value = "attention.value",
    .mix = "attention.dense",
    .attention_norm = "attention.LayerNorm",
    .up = "ffn",
    .down = "ffn_output",
    .output_norm = "full_layer_layer_norm",
};

static const layer_names distilbert_layer = {
    .stem = "transformer.layer.",
    .query = "attention.q_lin",
    .key = "attention.k_lin",
    .value = "attention.v_lin",
    .mix = "attention.out_lin",
    .attention_norm = "sa_layer_norm",
    .up = "ffn.lin1",
    .down = "ffn.lin2",
    .output_norm = "output_layer_norm",
};

#define HIDDEN "hidden_dropout_prob"
#define ATTENTION "attention_probs_dropout_prob"

static const model_family bert = {
    .prefix = "bert.",
    .keys = &bert_keys,
    .default_act = "gelu",
    .layer = &bert_layer,
    .mlm = {"cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm",
            "cls.predictions.decoder", "cls.predictions"},
    .classifier = {"bert.pooler.dense", "classifier", ACTIVATION_TANH},
    .dropout = {HIDDEN, ATTENTION, HIDDEN, HIDDEN, nullptr, "classifier_dropout", 0.1f, -1},
    .token_types = true,
};

static const model_family roberta = {
    .prefix = "roberta.",
    .keys = &bert_keys,
    .default_act = "gelu",
    .layer = &bert_layer,
    .mlm = {"lm_head.dense", "lm_head.layer_norm", "lm_head.decoder", "lm_head"},
    .classifier = {"classifier.dense", "classifier.out_proj", ACTIVATION_TANH},
    .dropout = {HIDDEN, ATTENTION, HIDDEN, HIDDEN, "classifier_dropout", "classifier_dropout", 0.1f,
                -1},
    .token_types = true,
    .positions_follow_pad = true,
    .mlm_always_gelu = true,
};

static const model_family albert = {
    .prefix = "albert.",
    .keys = &bert_keys,
    .default_act = "gelu_new",
    .layer = &albert_layer,
    .mlm = {"predictions.dense", "predictions.LayerNorm", "predictions.decoder", "predictions"},
    .classifier = {"albert.pooler", "classifier", ACTIVATION_TANH},
    .dropout = {HIDDEN, ATTENTION, HIDDEN, nullptr, nullptr, "classifier_dropout_prob", 0, 0.1f},
    .token_types = true,
    .factorized = true,
};

static const model_family distilbert = {
    .prefix = "distilbert.",
    .keys = &distilbert_keys,
    .default_act = "gelu",
    .layer = &distilbert_layer,
    .mlm = {"vocab_transform", "vocab_layer_norm", "vocab_projector", "vocab_projector"},
    .classifier = {"pre_classifier", "classifier", ACTIVATION_RELU},
    .dropout = {"dropout", "attention_dropout", nullptr, "dropout", nullptr, "seq_classif_dropout",
                0.1f, 0.2f},
};

const model_family *family_of(const char *model_type, const char **class_name)
{
    static const struct {
        const char *type, *class_name;
        const model_family *family;
    } types[] = {
        {"bert", "Bert", &bert},
        {"roberta", "Roberta", &roberta},
        {"xlm-roberta", "XLMRoberta", &roberta},
        {"albert", "Albert", &albert},
        {"distilbert", "DistilBert", &distilbert},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(model_type, types[i].type) == 0) {
            *class_name = types[i].class_name;
            return types[i].family;
        }
    }
    return nullptr;
}
