#include "models/roberta/config.h"

#include "base/numbers.h"

enum { MAX_LAYERS = 256, MAX_WIDTH = 1 << 16, MAX_POSITIONS = 1 << 16 };

static bool read_activation(const json *root, encoder_config *c, error *err)
{
    static const struct {
        const char *name;
        activation act;
    } known[] = {
        {"gelu", ACTIVATION_GELU},           {"gelu_python", ACTIVATION_GELU},
        {"gelu_new", ACTIVATION_GELU_TANH},  {"gelu_pytorch_tanh", ACTIVATION_GELU_TANH},
        {"gelu_fast", ACTIVATION_GELU_TANH}, {"relu", ACTIVATION_RELU},
    };
    const json *value = json_get(root, c->family->keys->act);
    const char *name = value ? json_string(value, "") : c->family->default_act;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(name, known[i].name) == 0) {
            c->act = known[i].act;
            return true;
        }
    }
    return FAIL(err, ERROR_UNSUPPORTED, "the activation \"%.40s\" is not gelu, gelu_new or relu",
                name);
}

static bool read_shape(const json *root, encoder_config *c, error *err)
{
    const config_keys *keys = c->family->keys;
    if (!json_size(root, keys->width, -1, 1, MAX_WIDTH, &c->width, err) ||
        !json_size(root, keys->inner_width, -1, 1, MAX_WIDTH, &c->inner_width, err) ||
        !json_size(root, keys->heads, -1, 1, MAX_WIDTH, &c->heads, err) ||
        !json_size(root, keys->layers, -1, 1, MAX_LAYERS, &c->layers, err) ||
        !json_size(root, "max_position_embeddings", 512, 3, MAX_POSITIONS, &c->positions, err))
        return false;
    if (c->width % c->heads != 0)
        return FAIL(err, ERROR_FORMAT, "%zu heads do not divide a width of %zu", c->heads,
                    c->width);

    if (c->family->positions_follow_pad) {
        size_t pad;
        if (!json_size(root, "pad_token_id", 1, 0, (int64_t)c->positions - 3, &pad, err))
            return false;
        c->first_position = pad + 1;
    }

    c->embedding_width = c->width;
    c->groups = c->layers;
    c->group_size = 1;
    const int64_t most_group_size = MAX_LAYERS / (int64_t)c->layers; /* each runs a whole group */
    return !c->family->factorized ||
           (json_size(root, "embedding_size", 128, 1, MAX_WIDTH, &c->embedding_width, err) &&
            json_size(root, "num_hidden_groups", 1, 1, (int64_t)c->layers, &c->groups, err) &&
            json_size(root, "inner_group_num", 1, 1, most_group_size, &c->group_size, err));
}

/* Only training uses these, so a senseless one is no reason to refuse a checkpoint. */
static float read_rate(const json *root, const char *key, float usual)
{
    const double rate = key ? json_number(json_get(root, key), usual) : 0;
    return rate >= 0 && rate < 0.99 ? (float)rate : usual;
}

static void read_dropout(const json *root, encoder_config *c)
{
    const dropout_keys *keys = &c->family->dropout;
    c->dropout.embedding = read_rate(root, keys->embedding, keys->usual);
    c->dropout.attention = read_rate(root, keys->attention, keys->usual);
    c->dropout.mix = read_rate(root, keys->mix, keys->usual);
    c->dropout.down = read_rate(root, keys->down, keys->usual);
    const float usual_head = keys->usual_head < 0 ? c->dropout.embedding : keys->usual_head;
    c->dropout.head_input = read_rate(root, keys->head_input, usual_head);
    c->dropout.head = read_rate(root, keys->head, usual_head);
}

static bool read_config(const json *root, encoder_config *c, error *err)
{
    const char *type = json_string(json_get(root, "model_type"), "");
    if (!(c->family = family_of(type, &c->class_name)))
        return FAIL(err, ERROR_UNSUPPORTED,
                    "model_type \"%.40s\" is not bert, roberta, xlm-roberta, albert or distilbert",
                    type);

    const char *positions = json_string(json_get(root, "position_embedding_type"), "absolute");
    if (strcmp(positions, "absolute") != 0)
        return FAIL(err, ERROR_UNSUPPORTED, "position_embedding_type \"%.40s\" is not \"absolute\"",
                    positions);
    if (json_bool(json_get(root, "is_decoder"), false))
        return FAIL(err, ERROR_UNSUPPORTED, "is_decoder is set, but only encoders are supported");
    if (json_is(json_get(root, "quantization_config"), JSON_OBJECT))
        return FAIL(err, ERROR_UNSUPPORTED,
                    "the weights are quantized: use the original checkpoint");

    /* DistilBERT has no such key, and ignores a stray one. */
    const json *epsilon = c->family->token_types ? json_get(root, "layer_norm_eps") : nullptr;
    c->epsilon = (float)(epsilon ? json_number(epsilon, -1) : 1e-12);
    if (!(c->epsilon >= 0 && c->epsilon <= 1))
        return FAIL(err, ERROR_FORMAT, "\"layer_norm_eps\" is not a number from 0 to 1");

    const str architecture = str_of(json_string(json_at(json_get(root, "architectures"), 0), ""));
    c->labels_tokens = str_ends_with(architecture, "ForTokenClassification") ||
                       str_ends_with(architecture, "ForMultipleChoice");
    c->tied = json_bool(json_get(root, "tie_word_embeddings"), true);
    c->multi_label =
        strcmp(json_string(json_get(root, "problem_type"), ""), "multi_label_classification") == 0;
    c->root = root;
    read_dropout(root, c);
    return read_shape(root, c, err) && read_activation(root, c, err);
}

bool encoder_config_load(const char *folder, arena *memory, encoder_config *out, error *err)
{
    *out = (encoder_config){};
    const char *path = arena_format(memory, err, "%s/config.json", folder);
    const json *root = path ? json_load(memory, path, err) : nullptr;
    return root && (read_config(root, out, err) || FAIL_AT(err, "%s", path));
}
