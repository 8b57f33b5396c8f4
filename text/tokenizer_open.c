/* Opening a tokenizer: finding its class, and putting its parts together. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/numbers.h"
#include "io/file.h"
#include "text/tokenizer_loader.h"

enum { DEFAULT_MAX_TOKENS = 512, LARGEST_MAX_TOKENS = 1 << 20 };

static character_rules bert_rules(const json *settings)
{
    const bool lowercase = json_bool(json_get(settings, "do_lower_case"), true);
    return (character_rules){
        .clean = true,
        .space_cjk = json_bool(json_get(settings, "tokenize_chinese_chars"), true),
        .strip_accents = json_bool(json_get(settings, "strip_accents"), lowercase),
        .lowercase = lowercase,
    };
}

static character_rules albert_rules(const json *settings)
{
    return (character_rules){
        .fold_quotes = true,
        .strip_marks = !json_bool(json_get(settings, "keep_accents"), false),
        .lowercase = json_bool(json_get(settings, "do_lower_case"), true),
    };
}

static const char *const bert_tokens[] = {nullptr, nullptr, "[UNK]", "[SEP]",
                                          "[PAD]", "[CLS]", "[MASK]"};
static const char *const roberta_tokens[] = {"<s>",   "</s>", "<unk>", "</s>",
                                             "<pad>", "<s>",  "<mask>"};
static const char *const albert_tokens[] = {"[CLS]", "[SEP]", "<unk>", "[SEP]",
                                            "<pad>", "[CLS]", "[MASK]"};

static const tokenizer_class classes[] = {
    {"BertTokenizer", "bert", MODEL_WORDPIECE, "vocab.txt", read_vocab_txt, bert_rules, bert_tokens,
     ROLE_CLS, ROLE_SEP, .pair = {1, true}},
    {"DistilBertTokenizer", "distilbert", MODEL_WORDPIECE, "vocab.txt", read_vocab_txt, bert_rules,
     bert_tokens, ROLE_CLS, ROLE_SEP, .pair = {1, false}},
    {"RobertaTokenizer", "roberta", MODEL_BPE, "vocab.json", read_vocab_json_and_merges, nullptr,
     roberta_tokens, ROLE_CLS, ROLE_SEP, .pair = {2, false}},
    {"AlbertTokenizer", "albert", MODEL_UNIGRAM, "spiece.model", read_albert_spiece, albert_rules,
     albert_tokens, ROLE_CLS, ROLE_SEP, .pair = {1, true}},
    {"XLMRobertaTokenizer", "xlm-roberta", MODEL_UNIGRAM, "sentencepiece.bpe.model",
     read_xlm_roberta_spiece, nullptr, roberta_tokens, ROLE_BOS, ROLE_EOS, .pair = {2, false}},
};

const char *loader_path(loader *l, const char *name)
{
    return arena_format(&l->memory, l->err, "%s/%s", l->folder, name);
}

bool loader_read_json(loader *l, const char *name, const json **object)
{
    *object = nullptr;
    const char *path = loader_path(l, name);
    if (!path || !is_file(path))
        return path != nullptr;
    *object = json_load(&l->memory, path, l->err);
    return *object && (json_is(*object, JSON_OBJECT) ||
                       FAIL(l->err, ERROR_FORMAT, "%s: expected a JSON object", path));
}

/* ---- The class ---- */

static bool class_by_name(loader *l, const char *file, const char *name)
{
    str stem = str_of(name);
    if (str_ends_with(stem, "Fast"))
        stem.size -= strlen("Fast");
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (str_is(stem, classes[i].name))
            l->class = &classes[i];
    return l->class || str_is(stem, "PreTrainedTokenizer") || str_is(stem, "TokenizersBackend") ||
           FAIL(l->err, ERROR_UNSUPPORTED, "%s/%s: the tokenizer_class \"%s\" is not supported",
                l->folder, file, name);
}

static bool class_by_model_type(loader *l, const char *model_type)
{
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (strcmp(model_type, classes[i].model_type) == 0)
            l->class = &classes[i];
    return l->class ||
           FAIL(l->err, ERROR_UNSUPPORTED, "%s/config.json: the model_type \"%s\" is not supported",
                l->folder, model_type);
}

static bool class_by_older_file(loader *l)
{
    for (size_t i = 0; i < COUNT_OF(classes) && !l->class; i++) {
        const char *path = loader_path(l, classes[i].older_file);
        if (!path)
            return false;
        if (is_file(path))
            l->class = &classes[i];
    }
    return true;
}

static bool find_class(loader *l)
{
    const char *name = json_string(json_get(l->settings, "tokenizer_class"), nullptr);
    if (name)
        return class_by_name(l, "tokenizer_config.json", name);

    const json *config;
    if (!loader_read_json(l, "config.json", &config))
        return false;
    name = json_string(json_get(config, "tokenizer_class"), nullptr);
    if (name)
        return class_by_name(l, "config.json", name);
    const char *model_type = json_string(json_get(config, "model_type"), nullptr);
    if (model_type)
        return class_by_model_type(l, model_type);
    return l->whole || class_by_older_file(l);
}

/* ---- The parts ---- */

static bool read_settings(loader *l)
{
    const char *refused = nullptr;
    if (strcmp(json_string(json_get(l->settings, "truncation_side"), "right"), "right") != 0)
        refused = "a truncation_side other than \"right\"";
    if (json_bool(json_get(l->settings, "split_special_tokens"), false))
        refused = "split_special_tokens";
    if (json_get(json_get(l->settings, "auto_map"), "AutoTokenizer"))
        refused = "the tokenizer code that auto_map names";
    if (refused)
        return FAIL(l->err, ERROR_UNSUPPORTED, "%s/tokenizer_config.json: %s is not supported",
                    l->folder, refused);

    const int64_t length = json_integer(json_get(l->settings, "model_max_length"),
                                        json_integer(json_get(l->settings, "max_len"), 0));
    l->t->info.max_tokens =
        length >= 2 && length <= LARGEST_MAX_TOKENS ? (size_t)length : DEFAULT_MAX_TOKENS;

    /* Files that list their added tokens here have made the map redundant. */
    return json_get(l->settings, "added_tokens_decoder") ||
           loader_read_json(l, "special_tokens_map.json", &l->special_tokens);
}

static bool read_model(loader *l)
{
    if (l->whole)
        return read_tokenizer_json(l) || FAIL_AT(l->err, "%s/tokenizer.json", l->folder);
    if (!l->class)
        return FAIL(l->err, ERROR_IO, "%s: no tokenizer.json, nor older files to take its place",
                    l->folder);
    l->t->kind = l->class->kind;
    const char *path = loader_path(l, l->class->older_file);
    if (path && !is_file(path))
        return FAIL(l->err, ERROR_IO, "%s: no tokenizer.json or %s", l->folder,
                    l->class->older_file);
    return path && l->class->read_older_file(l, path);
}

static bool apply_class(loader *l)
{
    tokenizer *t = l->t;
    t->pair = l->class->pair;
    t->normalizer.rules =
        l->class->read_rules ? l->class->read_rules(l->settings) : (character_rules){};
    t->prefix_space =
        t->kind != MODEL_WORDPIECE &&
        json_bool(json_get(l->settings, "add_prefix_space"), t->kind == MODEL_UNIGRAM);
    if (t->kind == MODEL_UNIGRAM)
        return true;

    const str unknown = token_in_role(l, ROLE_UNK);
    t->unknown_id = t->kind == MODEL_BPE ? MAP_ABSENT : map_get(&t->vocabulary.ids, unknown);
    return t->kind == MODEL_BPE || t->unknown_id != MAP_ABSENT ||
           FAIL(l->err, ERROR_FORMAT, "%s/%s: the vocabulary lacks the unknown token \"%.*s\"",
                l->folder, l->whole ? "tokenizer.json" : l->class->older_file, STR_ARGS(unknown));
}

/* Whether the transformers that saved the tokenizer gave the model token types. Version 5, which
 * writes "backend", stopped doing so by default for ALBERT and for tokenizers without a class. */
static bool passes_token_types(const loader *l)
{
    const json *inputs = json_get(l->settings, "model_input_names");
    JSON_EACH (name, inputs)
        if (strcmp(json_string(name, ""), "token_type_ids") == 0)
            return true;
    return !inputs &&
           (!json_get(l->settings, "backend") || (l->class && l->t->kind == MODEL_WORDPIECE));
}

static bool finish_model(tokenizer *t, error *err)
{
    if (t->kind == MODEL_BPE)
        return bpe_finish(&t->bpe, &t->vocabulary, t->unknown_id, err);
    if (t->kind == MODEL_WORDPIECE)
        return true;
    map_free(&t->vocabulary.ids); /* the trie takes its place */
    return unigram_finish(&t->unigram, &t->vocabulary, err);
}

static uint64_t hash_parts(const tokenizer *t)
{
    const int32_t rules[] = {t->kind,     t->prefix_space, t->unknown_id,
                             t->start_id, t->end_id,       t->info.mask_id};
    const str parts[] = {
        {(const char *)rules, sizeof rules},
        {(const char *)&t->normalizer.rules, sizeof t->normalizer.rules},
        buffer_str(&t->normalizer.map.bytes),
        {(const char *)t->bpe.merges.items, t->bpe.merges.count * sizeof(bpe_merge)},
        {(const char *)t->unigram.scores.items, t->unigram.scores.count * sizeof(double)},
    };
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = XXH3_64bits_withSeed(parts[i].data, parts[i].size, hash);
    for (size_t id = 0; id < t->vocabulary.tokens.count; id++) {
        const str token = t->vocabulary.tokens.items[id];
        hash = XXH3_64bits_withSeed(token.data, token.size, hash);
    }
    for (size_t i = 0; i < t->added.count; i++) {
        const added_token *a = &t->added.items[i];
        /* Byte-level BPE normalizes nothing, and its files disagree about that flag. */
        const int32_t flags[] = {a->id,     a->special,     a->lstrip,
                                 a->rstrip, a->single_word, a->normalized && t->kind != MODEL_BPE};
        hash = XXH3_64bits_withSeed(flags, sizeof flags, hash);
        hash = XXH3_64bits_withSeed(a->content.data, a->content.size, hash);
    }
    return hash;
}

static bool load(loader *l)
{
    return loader_read_json(l, "tokenizer_config.json", &l->settings) && read_settings(l) &&
           loader_read_json(l, "tokenizer.json", &l->whole) && find_class(l) && read_model(l) &&
           (!l->class || apply_class(l)) && load_added_tokens(l);
}

bool tokenizer_open(const char *folder, tokenizer **out, error *err)
{
    *out = nullptr;
    tokenizer *t = calloc(1, sizeof *t);
    if (!t)
        return FAIL_MEMORY(err);

    loader l = {t, folder, .err = err};
    const bool loaded = load(&l);
    t->pair.typed &= passes_token_types(&l);
    array_free(&l.control_pieces);
    arena_free(&l.memory);
    if (!loaded || !finish_model(t, err)) {
        tokenizer_close(t);
        return false;
    }
    t->info.hash = hash_parts(t);
    *out = t;
    return true;
}

void tokenizer_close(tokenizer *t)
{
    if (!t)
        return;
    charsmap_free(&t->normalizer.map);
    vocabulary_free(&t->vocabulary);
    bpe_free(&t->bpe);
    unigram_free(&t->unigram);
    array_free(&t->added);
    matcher_free(&t->in_raw_text);
    matcher_free(&t->in_normalized_text);
    free(t->is_special);
    free(t);
}
