#include "tests/support/fixed_models.h"

#include "base/numbers.h"
#include "nn/parameter.h"
#include "tests/support/testing.h"

enum { VOCABULARY = 9, WIDTH = 6, INNER = 10 };

typedef struct {
    const char *name;
    size_t rows, columns; /* no columns for a LayerNorm */
} module;

static void add_modules(parameter_set *set, const char *stem, const module *modules, size_t count)
{
    error err;
    for (const module *m = modules; m < modules + count; m++) {
        assert_ok(parameter_add(set, arena_format(&set->memory, &err, "%s%s.weight", stem, m->name),
                                m->rows, m->columns, &err));
        assert_ok(parameter_add(set, arena_format(&set->memory, &err, "%s%s.bias", stem, m->name),
                                m->rows, 0, &err));
    }
}

/* All zeros but for the output bias, which thus is the logits. */
static void write_fixed_weights(const char *path)
{
    static const module outer[] = {
        {"bert.embeddings.word_embeddings", VOCABULARY, WIDTH},
        {"bert.embeddings.position_embeddings", 16, WIDTH},
        {"bert.embeddings.token_type_embeddings", 1, WIDTH},
        {"bert.embeddings.LayerNorm", WIDTH, 0},
        {"cls.predictions.transform.dense", WIDTH, WIDTH},
        {"cls.predictions.transform.LayerNorm", WIDTH, 0},
    };
    static const module layer[] = {
        {"attention.self.query", WIDTH, WIDTH},   {"attention.self.key", WIDTH, WIDTH},
        {"attention.self.value", WIDTH, WIDTH},   {"attention.output.dense", WIDTH, WIDTH},
        {"attention.output.LayerNorm", WIDTH, 0}, {"intermediate.dense", INNER, WIDTH},
        {"output.dense", WIDTH, INNER},           {"output.LayerNorm", WIDTH, 0},
    };
    error err;
    parameter_set set = {};
    add_modules(&set, "", outer, COUNT_OF(outer));
    add_modules(&set, "bert.encoder.layer.0.", layer, COUNT_OF(layer));
    add_modules(&set, "bert.encoder.layer.1.", layer, COUNT_OF(layer));
    parameter *bias = parameter_add(&set, "cls.predictions.bias", VOCABULARY, 0, &err);
    assert_ok(bias);
    memcpy(bias->values, (float[VOCABULARY]){0, 0, 0, 0, 0, 1, 1, 1, 1},
           VOCABULARY * sizeof(float));
    assert_ok(parameters_save(&set, set.all.count, path, &err));
    parameters_free(&set);
}

const char *fixed_mlm_folder(void)
{
    scratch_file("mlm/vocab.txt",
                 str_of("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ngood\nbad\nfilm\nawful\n"));
    scratch_file("mlm/config.json",
                 str_of("{\"model_type\": \"bert\", \"hidden_size\": 6, \"intermediate_size\": 10,"
                        "\"num_attention_heads\": 2, \"num_hidden_layers\": 2,"
                        "\"max_position_embeddings\": 16}"));
    write_fixed_weights(scratch_path("mlm/model.safetensors"));
    return scratch_path("mlm");
}

static bool keyword_labels(void *, const buckler_text *texts, size_t count, int *labels)
{
    for (size_t i = 0; i < count; i++)
        labels[i] = memmem(texts[i].data, texts[i].size, "awful", 5) ? 2
                    : memmem(texts[i].data, texts[i].size, "bad", 3) ? 1
                                                                     : 0;
    return true;
}

static bool keyword_logits(void *context, const buckler_text *texts, size_t count, float *logits)
{
    for (size_t i = 0; i < count; i++) {
        int label;
        keyword_labels(context, &texts[i], 1, &label);
        for (int j = 0; j < 3; j++)
            *logits++ = j == label ? 2 : 0;
    }
    return true;
}

buckler_callback keyword_callback(bool with_logits)
{
    return (buckler_callback){.name = "keywords",
                              .classes = 3,
                              .logits = with_logits ? keyword_logits : nullptr,
                              .labels = with_logits ? nullptr : keyword_labels};
}
