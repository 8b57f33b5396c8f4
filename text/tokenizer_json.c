/* Reading tokenizer.json. Its pipeline has to be BERT's, RoBERTa's, ALBERT's or XLM-R's, or a part
 * of one: the first step that does not fit is refused by name. */
#include <math.h>
#include <resolv.h>

#include "text/pretokenizer.h"
#include "text/tokenizer_loader.h"
#include "text/wordpiece.h"

static const char *const model_names[] = {
    [MODEL_WORDPIECE] = "WordPiece",
    [MODEL_BPE] = "BPE",
    [MODEL_UNIGRAM] = "Unigram",
};

static bool is_set(const json *value)
{
    return value && value->type != JSON_NULL;
}

static bool is_string(const json *value, const char *text)
{
    return json_is(value, JSON_STRING) && str_is(value->text, text);
}

static const char *type_of(const json *step)
{
    return json_string(json_get(step, "type"), "");
}

/* Refuses a setting that is there and is not `supported`, which is written as in the file. */
static bool require(loader *l, const json *object, const char *key, const char *supported)
{
    const json *value = json_get(object, key);
    if (!is_set(value) || str_is(value->text, supported))
        return true;
    return FAIL(l->err, ERROR_UNSUPPORTED, "%s is \"%s\", and only \"%s\" is supported", key,
                value->text.data ? value->text.data : "...", supported);
}

/* ---- The model ---- */

static bool check_list(loader *l, const json *list, json_type type, const char *of_what)
{
    return (json_is(list, type) && list->count > 0) ||
           FAIL(l->err, ERROR_FORMAT, "the vocabulary is missing, expected %s", of_what);
}

bool read_vocabulary_object(loader *l, const json *object)
{
    if (!check_list(l, object, JSON_OBJECT, "an object of tokens and ids") ||
        !vocabulary_reserve(&l->t->vocabulary, object->count, l->err))
        return false;
    JSON_EACH (id, object)
        if (!vocabulary_put(&l->t->vocabulary, id->key, json_integer(id, -1), l->err))
            return false;
    return true;
}

static bool read_unknown_token(loader *l, const json *model, bool required)
{
    const json *token = json_get(model, "unk_token");
    l->t->unknown_id = MAP_ABSENT;
    if (l->class || (!required && !is_set(token)))
        return true;
    const char *name = json_string(token, "");
    l->t->unknown_id = map_get(&l->t->vocabulary.ids, str_of(name));
    return l->t->unknown_id != MAP_ABSENT ||
           FAIL(l->err, ERROR_FORMAT, "the vocabulary lacks the unknown token \"%s\"", name);
}

static bool read_wordpiece(loader *l, const json *model)
{
    static_assert(WORDPIECE_MAX_CHARACTERS == 100, "as required below");
    return require(l, model, "continuing_subword_prefix", WORDPIECE_PREFIX) &&
           require(l, model, "max_input_chars_per_word", "100") &&
           read_vocabulary_object(l, json_get(model, "vocab")) &&
           read_unknown_token(l, model, true);
}

static bool read_merge(loader *l, const json *merge)
{
    tokenizer *t = l->t;
    const json *left = json_at(merge, 0), *right = json_at(merge, 1);
    if (json_is(left, JSON_STRING) && json_is(right, JSON_STRING) && merge->count == 2)
        return bpe_add_merge(&t->bpe, &t->vocabulary, left->text, right->text, l->err);
    return bpe_add_merge_line(&t->bpe, &t->vocabulary, str_of(json_string(merge, "")), l->err);
}

static bool read_bpe(loader *l, const json *model)
{
    if (!require(l, model, "dropout", "0.0") ||
        !require(l, model, "continuing_subword_prefix", "") ||
        !require(l, model, "end_of_word_suffix", "") || !require(l, model, "fuse_unk", "false") ||
        !require(l, model, "ignore_merges", "false") ||
        !read_vocabulary_object(l, json_get(model, "vocab")) ||
        !read_unknown_token(l, model, false))
        return false;
    const json *merges = json_get(model, "merges");
    if (!json_is(merges, JSON_ARRAY))
        return FAIL(l->err, ERROR_FORMAT, "the merges are missing, expected a list");
    JSON_EACH (merge, merges)
        if (!read_merge(l, merge))
            return false;
    return true;
}

static bool read_unigram(loader *l, const json *model)
{
    tokenizer *t = l->t;
    const json *pieces = json_get(model, "vocab");
    if (!check_list(l, pieces, JSON_ARRAY, "a list of pieces and scores") ||
        !vocabulary_reserve(&t->vocabulary, pieces->count, l->err))
        return false;
    JSON_EACH (piece, pieces) {
        const json *text = json_at(piece, 0);
        if (!json_is(text, JSON_STRING))
            return FAIL(l->err, ERROR_FORMAT, "piece %zu is not a text and a score",
                        t->vocabulary.tokens.count);
        const double score = json_number(json_at(piece, 1), NAN);
        if (!unigram_add_piece(&t->unigram, &t->vocabulary, text->text, score, l->err))
            return false;
    }
    const int64_t unknown_id = json_integer(json_get(model, "unk_id"), -1);
    t->unknown_id = (int32_t)unknown_id;
    return (unknown_id >= 0 && unknown_id < pieces->count) ||
           FAIL(l->err, ERROR_FORMAT, "unk_id is not the id of a piece");
}

/* Early files do not name the model's type. */
static const char *model_type_of(const json *model)
{
    if (json_get(model, "type"))
        return type_of(model);
    if (json_is(json_get(model, "vocab"), JSON_ARRAY))
        return "Unigram";
    if (json_get(model, "merges"))
        return "BPE";
    return json_get(model, "continuing_subword_prefix") ? "WordPiece" : "WordLevel";
}

static bool read_model(loader *l, const json *model)
{
    static bool (*const readers[])(loader *, const json *) = {
        [MODEL_WORDPIECE] = read_wordpiece,
        [MODEL_BPE] = read_bpe,
        [MODEL_UNIGRAM] = read_unigram,
    };
    if (!json_is(model, JSON_OBJECT))
        return FAIL(l->err, ERROR_FORMAT, "the model is missing");
    const char *type = model_type_of(model);
    for (model_kind kind = MODEL_WORDPIECE; kind <= MODEL_UNIGRAM; kind++) {
        if (strcmp(type, model_names[kind]) != 0)
            continue;
        if (l->class && l->class->kind != kind)
            return FAIL(l->err, ERROR_UNSUPPORTED, "the model is %s, and %s expects %s", type,
                        l->class->name, model_names[l->class->kind]);
        l->t->kind = kind;
        return require(l, model, "byte_fallback", "false") && readers[kind](l, model);
    }
    return FAIL(l->err, ERROR_UNSUPPORTED, "the model \"%s\" is not supported", type);
}

/* ---- The steps around it ---- */

typedef struct {
    const char *stage;
    const json *next;
    size_t left;
} step_list;

/* A stage is null, one step, or a Sequence that lists its steps under `key`. */
static step_list steps_of(const loader *l, const char *stage, const char *key)
{
    const json *step = json_get(l->whole, stage), *list = json_get(step, key);
    if (strcmp(type_of(step), "Sequence") == 0 && json_is(list, JSON_ARRAY))
        return (step_list){stage, list->items, list->count};
    return (step_list){stage, step, is_set(step)};
}

/* The next step if it is of that type, or nullptr. */
static const json *take(step_list *steps, const char *type)
{
    if (steps->left == 0 || strcmp(type_of(steps->next), type) != 0)
        return nullptr;
    steps->left--;
    return steps->next++;
}

static bool take_replace(step_list *steps, const char *kind, const char *pattern, const char *with)
{
    return steps->left > 0 &&
           is_string(json_get(json_get(steps->next, "pattern"), kind), pattern) &&
           is_string(json_get(steps->next, "content"), with) && take(steps, "Replace");
}

static bool check_all_taken(loader *l, const step_list *steps)
{
    return steps->left == 0 ||
           FAIL(l->err, ERROR_UNSUPPORTED, "the %s \"%s\" is not supported at that place with %s",
                steps->stage, type_of(steps->next), model_names[l->t->kind]);
}

/* A class supplies the steps that its file leaves out. */
static bool check_present(loader *l, const step_list *steps, const json *step, const char *type)
{
    return step || l->class ||
           FAIL(l->err, ERROR_UNSUPPORTED, "%s is not supported without the %s \"%s\"",
                model_names[l->t->kind], steps->stage, type);
}

static bool read_precompiled(loader *l, const json *step)
{
    const char *base64 = json_string(json_get(step, "precompiled_charsmap"), "");
    const size_t room = strlen(base64);
    if (room == 0)
        return true;
    unsigned char *bytes = arena_alloc(&l->memory, room, 1, l->err);
    if (!bytes)
        return false;
    const int size = b64_pton(base64, bytes, room);
    if (size < 0)
        return FAIL(l->err, ERROR_FORMAT, "precompiled_charsmap is not base64");
    return charsmap_load(&l->t->normalizer.map, (str){(const char *)bytes, (size_t)size}, l->err);
}

static character_rules take_bert_rules(step_list *steps)
{
    const json *step = take(steps, "BertNormalizer");
    const bool lowercase = json_bool(json_get(step, "lowercase"), false);
    return (character_rules){
        .clean = json_bool(json_get(step, "clean_text"), false),
        .space_cjk = json_bool(json_get(step, "handle_chinese_chars"), false),
        .strip_accents = json_bool(json_get(step, "strip_accents"), lowercase),
        .lowercase = lowercase,
    };
}

/* Each of the first two rules is written as two steps, which count only together. */
static character_rules take_albert_rules(step_list *steps)
{
    character_rules rules = {};
    step_list ahead = *steps;
    rules.fold_quotes =
        take_replace(&ahead, "String", "``", "\"") && take_replace(&ahead, "String", "''", "\"");
    if (rules.fold_quotes)
        *steps = ahead;

    ahead = *steps;
    rules.strip_marks = take(&ahead, "NFKD") && take(&ahead, "StripAccents");
    if (rules.strip_marks)
        *steps = ahead;
    rules.lowercase = take(steps, "Lowercase");
    return rules;
}

/* Converters have spelled "split at whitespace" in several ways. A class overrides them all. */
static void take_space_steps(const loader *l, step_list *steps)
{
    while (take_replace(steps, "Regex", " {2,}", " ") ||
           (l->class && (take(steps, "Strip") || take_replace(steps, "Regex", " {2,}", METASPACE))))
        continue;
}

static bool read_normalizer(loader *l)
{
    step_list steps = steps_of(l, "normalizer", "normalizers");
    if (l->t->kind == MODEL_WORDPIECE)
        l->t->normalizer.rules = take_bert_rules(&steps);
    if (l->t->kind == MODEL_UNIGRAM) {
        l->t->normalizer.rules = take_albert_rules(&steps);
        if (!read_precompiled(l, take(&steps, "Precompiled")))
            return false;
        take_space_steps(l, &steps);
    }
    return check_all_taken(l, &steps);
}

static bool read_metaspace(loader *l, const json *step)
{
    const json *scheme = json_get(step, "prepend_scheme");
    if (is_string(scheme, "never")) {
        l->t->prefix_space = false;
    } else if (!l->class && !require(l, step, "prepend_scheme", "always")) {
        return false;
    }
    return require(l, step, "replacement", METASPACE) && require(l, step, "split", "true");
}

static bool read_pre_tokenizer(loader *l)
{
    static const char *const types[] = {
        [MODEL_WORDPIECE] = "BertPreTokenizer",
        [MODEL_BPE] = "ByteLevel",
        [MODEL_UNIGRAM] = "Metaspace",
    };
    const model_kind kind = l->t->kind;
    step_list steps = steps_of(l, "pre_tokenizer", "pretokenizers");
    const json *split = kind == MODEL_UNIGRAM ? take(&steps, "WhitespaceSplit") : nullptr;
    const json *step = take(&steps, types[kind]);
    if (!check_all_taken(l, &steps) || !check_present(l, &steps, step, types[kind]))
        return false;

    l->t->prefix_space = json_bool(json_get(step, "add_prefix_space"), kind != MODEL_WORDPIECE);
    if (kind != MODEL_UNIGRAM)
        return require(l, step, "use_regex", "true");
    return check_present(l, &steps, split, "WhitespaceSplit") && read_metaspace(l, step);
}

/* The id that item `index` of a template stands for, or -1. */
static int64_t template_id(const json *step, const json *template, size_t index)
{
    const json *item = json_get(json_at(template, index), "SpecialToken");
    const json *token =
        json_get(json_get(step, "special_tokens"), json_string(json_get(item, "id"), ""));
    const json *ids = json_get(token, "ids");
    return json_at(ids, 1) ? -1 : json_integer(json_at(ids, 0), -1);
}

/* Zeroed unless it is the start, A, the end once or twice, B and the end, with type 0 up to the
 * first end and one type after it. */
static pair_layout template_pair(const json *step, int64_t start, int64_t end)
{
    const json *pair = json_get(step, "pair");
    const size_t count = json_is(pair, JSON_ARRAY) ? pair->count : 0;
    if (count != 5 && count != 6)
        return (pair_layout){};
    bool typed = false;
    for (size_t i = 0; i < count; i++) {
        const json *item = json_first(json_at(pair, i));
        const int64_t type = json_integer(json_get(item, "type_id"), 0);
        const char *text = i == 1 ? "A" : i == count - 2 ? "B" : nullptr;
        typed |= i == 3 && type == 1;
        if (type != typed || (text ? !is_string(json_get(item, "id"), text)
                                   : template_id(step, pair, i) != (i == 0 ? start : end)))
            return (pair_layout){};
    }
    return (pair_layout){count - 4, typed};
}

static bool read_post_processor(loader *l)
{
    step_list steps = steps_of(l, "post_processor", "processors");
    take(&steps, "ByteLevel"); /* it only moves offsets */
    int64_t start = -1, end = -1;
    const json *step;
    if ((step = take(&steps, "TemplateProcessing"))) {
        const json *single = json_get(step, "single");
        start = json_get(json_at(single, 1), "Sequence") && single->count == 3
                    ? template_id(step, single, 0)
                    : -1;
        end = template_id(step, single, 2);
        l->t->pair = template_pair(step, start, end);
    } else if ((step = take(&steps, "RobertaProcessing")) ||
               (step = take(&steps, "BertProcessing"))) {
        start = json_integer(json_at(json_get(step, "cls"), 1), -1);
        end = json_integer(json_at(json_get(step, "sep"), 1), -1);
        const bool bert = strcmp(type_of(step), "BertProcessing") == 0;
        l->t->pair = (pair_layout){bert ? 1 : 2, bert};
    }
    if (!check_all_taken(l, &steps))
        return false;
    if (l->class && !step)
        return true;
    l->t->start_id = (int32_t)start;
    l->t->end_id = (int32_t)end;
    return (start >= 0 && end >= 0 && start <= INT32_MAX && end <= INT32_MAX) ||
           FAIL(l->err, ERROR_UNSUPPORTED,
                "the post_processor has to put one token before the text and one after it");
}

bool read_tokenizer_json(loader *l)
{
    return read_model(l, json_get(l->whole, "model")) && read_normalizer(l) &&
           read_pre_tokenizer(l) && read_post_processor(l);
}
