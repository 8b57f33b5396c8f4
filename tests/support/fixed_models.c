#include "tests/support/fixed_models.h"

#include "base/numbers.h"
#include "tests/support/testing.h"
#include "tests/support/weights.h"

#define LAYER "bert.encoder.layer.0."

/* One wide and all zeros, so that the logits are the output bias. */
static buffer fixed_weights(void)
{
    static const float bias[] = {0, 0, 0, 0, 0, 1, 1, 1, 1};
    static const struct {
        const char *name, *shape;
        size_t count;
    } layers[] = {
        {"bert.embeddings.word_embeddings", "9,1", 9},
        {"bert.embeddings.position_embeddings", "16,1", 16},
        {"bert.embeddings.token_type_embeddings", "1,1", 1},
        {"bert.embeddings.LayerNorm", "1", 1},
        {LAYER "attention.self.query", "1,1", 1},
        {LAYER "attention.self.key", "1,1", 1},
        {LAYER "attention.self.value", "1,1", 1},
        {LAYER "attention.output.dense", "1,1", 1},
        {LAYER "attention.output.LayerNorm", "1", 1},
        {LAYER "intermediate.dense", "1,1", 1},
        {LAYER "output.dense", "1,1", 1},
        {LAYER "output.LayerNorm", "1", 1},
        {"cls.predictions.transform.dense", "1,1", 1},
        {"cls.predictions.transform.LayerNorm", "1", 1},
    };
    error err;
    buffer header = {0}, data = {0};
    put_bytes(&header, str_of("{'cls.predictions.bias':"
                              "{'dtype':'F32','shape':[9],'data_offsets':[0,36]}"));
    put_bytes(&data, (str){(const char *)bias, sizeof bias});
    for (size_t i = 0; i < 2 * COUNT_OF(layers); i++) {
        const bool is_bias = i % 2;
        const size_t start = data.count;
        for (size_t j = 0; j < (is_bias ? 1 : layers[i / 2].count); j++)
            put_number(&data, 0, sizeof(float));
        assert_ok(buffer_format(&header, &err,
                                ",'%s.%s':{'dtype':'F32','shape':[%s],'data_offsets':[%zu,%zu]}",
                                layers[i / 2].name, is_bias ? "bias" : "weight",
                                is_bias ? "1" : layers[i / 2].shape, start, data.count));
    }
    put_bytes(&header, str_of("}"));
    for (char *quote = header.items; (quote = strchr(quote, '\''));)
        *quote = '"';
    const buffer file = safetensors_bytes(header.items, buffer_str(&data));
    array_free(&header);
    array_free(&data);
    return file;
}

const char *fixed_mlm_folder(void)
{
    scratch_file("mlm/vocab.txt",
                 str_of("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ngood\nbad\nfilm\nawful\n"));
    scratch_file("mlm/config.json",
                 str_of("{\"model_type\": \"bert\", \"hidden_size\": 1, \"intermediate_size\": 1,"
                        "\"num_attention_heads\": 1, \"num_hidden_layers\": 1,"
                        "\"max_position_embeddings\": 16}"));
    buffer weights = fixed_weights();
    scratch_file("mlm/model.safetensors", buffer_str(&weights));
    array_free(&weights);
    return scratch_path("mlm");
}

static bool keyword_labels(void *context, const buckler_text *texts, size_t count, int *labels)
{
    (void)context;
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
                              .logits = with_logits ? keyword_logits : NULL,
                              .labels = with_logits ? NULL : keyword_labels};
}
