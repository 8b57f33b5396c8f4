#include "tests/fuzz/targets.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/utf8.h"
#include "cli/serve/request.h"
#include "io/attack_log.h"
#include "io/checkpoint.h"
#include "io/file.h"
#include "io/json.h"
#include "io/table.h"
#include "lexicon/stop_words.h"
#include "lexicon/synonyms.h"
#include "lexicon/tagger.h"
#include "text/tokenizer.h"

static const char *const phrases[] = {
    "", "a fine film", "The CATS' caf\u00e9, 1,5 \uff21\u0301 \u4e2d <mask>[MASK]<s>", "1\tred"};
static const buckler_options one_thread = {.threads = 1};

/* What a reader promises beyond not crashing. */
static void require(bool promise)
{
    if (!promise)
        abort();
}

static bool succeeds(buckler_status status, const buckler_error *cause, error *err)
{
    return status == BUCKLER_OK || FAIL(err, ERROR_INPUT, "%s", cause->message);
}

static buckler_text phrase(size_t index)
{
    return (buckler_text){phrases[index], strlen(phrases[index])};
}

/* ---- Models ---- */

static bool read_weights(const char *folder, const char *, error *err)
{
    checkpoint *c = nullptr;
    const bool ok = checkpoint_open(folder, &c, err) && checkpoint_hash(c, 1, &(uint64_t){}, err);
    checkpoint_close(c);
    return ok;
}

static bool tokenize_phrase(const tokenizer *t, str text, error *err)
{
    id_array ids = {};
    buffer decoded = {};
    bool ok = tokenizer_encode(t, text, SIZE_MAX, &ids, &(bool){}, err) &&
              tokenizer_encode_pair(t, text, text, 12, &ids, &(size_t){}, &(bool){}, err) &&
              tokenizer_encode_masked(t, text, text, 12, &ids, &(size_t){}, err);
    for (size_t i = 0; ok && i < ids.count; i++) {
        require((size_t)ids.items[i] < tokenizer_describe(t)->vocabulary_size);
        ok = tokenizer_decode(t, ids.items[i], &decoded, err);
    }
    array_free(&decoded);
    array_free(&ids);
    return ok;
}

static bool read_tokenizer(const char *folder, const char *, error *err)
{
    tokenizer *t = nullptr;
    bool ok = tokenizer_open(folder, &t, err);
    for (size_t i = 0; ok && i < COUNT_OF(phrases); i++)
        ok = tokenize_phrase(t, str_of(phrases[i]), err);
    tokenizer_close(t);
    return ok;
}

/* A model of a table reads only the last phrase. */
static bool read_model(const char *folder, const char *, error *err)
{
    buckler_error cause;
    buckler_victim *v = nullptr;
    buckler_status status = buckler_victim_open(folder, &one_thread, &v, &cause);
    for (size_t i = 0; v && i < COUNT_OF(phrases); i++) {
        const buckler_text text = phrase(i);
        buckler_prediction answer = {};
        status = buckler_predict(v, &text, 1, &answer, nullptr, nullptr, &cause);
        require((size_t)answer.label < buckler_victim_describe(v)->labels);
    }
    buckler_victim_close(v);
    return succeeds(status, &cause, err);
}

/* ---- Users' texts ---- */

static bool read_rows(const char *path, const table_options *how, error *err)
{
    table *t = nullptr;
    const table_row *row;
    bool ok = table_open(path, how, &t, err);
    while (ok && (ok = table_next(t, &row, err)) && row)
        require(text_check(row->text, err));
    table_close(t);
    return ok;
}

static bool read_table(const char *, const char *first, error *err)
{
    const bool for_training = read_rows(first, &(table_options){.may_hold_features = true}, err);
    return read_rows(first, nullptr, err) || for_training;
}

static bool read_attack_log(const char *, const char *first, error *err)
{
    attack_log *log = nullptr;
    const attack_result *r;
    bool ok = attack_log_open(first, (file_form){}, &log, err);
    while (ok && (ok = attack_log_next(log, &r, err)) && r)
        require(text_check(r->original, err) && text_check(r->perturbed, err));
    attack_log_close(log);
    return ok;
}

/* ---- Lexicons ---- */

static bool consult(thesaurus *t, error *err)
{
    static const char *const words[] = {"cats", "Good", "better", "z"};
    synonym_array found = {};
    bool ok = t;
    for (size_t i = 0; ok && i < COUNT_OF(words); i++)
        ok = thesaurus_find(t, str_of(words[i]), MOST_NEIGHBOURS, &found, err);
    array_free(&found);
    thesaurus_close(t);
    return ok;
}

static bool read_wordnet(const char *folder, error *err)
{
    thesaurus *t = thesaurus_open_wordnet(folder, err);
    vocabulary forms = {};
    const bool listed = t && wordnet_list_forms(t, &forms, err);
    vocabulary_free(&forms);
    return consult(t, err) && listed;
}

static bool read_tagger(error *err)
{
    const str words[] = {str_of("the"), str_of("cats"), str_of("1999")};
    part_of_speech tags[COUNT_OF(words)];
    tagger *t = tagger_open(err);
    if (t)
        tagger_tag(t, words, COUNT_OF(words), COUNT_OF(words), tags);
    tagger_close(t);
    return t;
}

static bool read_stop_words(const char *path, error *err)
{
    stop_words s = {};
    const bool ok = stop_words_load(&s, path, err);
    stop_words_free(&s);
    return ok;
}

static bool read_lexicon(const char *folder, const char *first, error *err)
{
    const str name = str_of(basename(first));
    return str_starts_with(name, "index")  ? read_wordnet(folder, err)
           : str_starts_with(name, "pos")  ? read_tagger(err)
           : str_starts_with(name, "stop") ? read_stop_words(first, err)
           : str_starts_with(name, "counter")
               ? consult(thesaurus_open_counterfitted(kernels_at(0), err), err)
               : consult(thesaurus_open_file(first, err), err);
}

/* ---- Guards and requests, which need a server's models. Those stay open. ---- */

extern const command serve_command;

static site *open_site(void)
{
    static site s = {.most_texts = 4, .most_body_bytes = 1024};
    static options o;
    static char victim[PATH_MAX], mlm[PATH_MAX];
    if (s.lanes)
        return &s;
    snprintf(victim, sizeof victim, "%s/victim", getenv("FUZZ_MODELS") ?: ".");
    snprintf(mlm, sizeof mlm, "%s/mlm", getenv("FUZZ_MODELS") ?: ".");
    char *words[] = {"serve",
                     "--victim",
                     victim,
                     "--mlm",
                     mlm,
                     "--threads=1",
                     "--embedder=none",
                     "--recipes=deepwordbug",
                     "--query-budget=8",
                     nullptr};
    error err;
    if (!options_parse(&serve_command, COUNT_OF(words) - 1, words, &o, &err) ||
        !service_open(&s.service, &o, &err) || !lanes_open(&s.service, 1, &s.lanes, &err)) {
        fprintf(stderr, "%s\n", err.message);
        abort();
    }
    return &s;
}

static bool read_guard(const char *, const char *first, error *err)
{
    const models *m = &open_site()->service.models;
    const buckler_text text = phrase(1);
    buckler_error cause;
    buckler_verdict verdict;
    buckler_detector *d = nullptr;
    buckler_status status = buckler_detector_open(
        m->victim, m->mlm, &(buckler_detector_options){.guard = first}, &d, &cause);
    if (d && !(status = buckler_detect(d, &text, 1, &verdict, &cause))) {
        require(verdict.score >= 0 && verdict.score <= 1);
        buckler_verdicts_release(&verdict, 1);
    }
    buckler_detector_close(d);
    return succeeds(status, &cause, err);
}

/* The file is named after its endpoint. Every reply must be JSON. */
static bool read_request(const char *, const char *first, error *err)
{
    site *s = open_site();
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/v1/%s", basename(first));
    str body;
    require(file_map(first, &body, err));
    request r;
    request_begin(s, &r,
                  &(request_head){"POST", path, "localhost", .content_type = "application/json"});
    request_append(s, &r, body);
    request_submit(s, &r);
    if (!r.reply.status) {
        while (!lanes_collect(s->lanes))
            poll(&(struct pollfd){lanes_bell(s->lanes), .events = POLLIN}, 1, -1);
        request_conclude(s, &r);
    }
    arena tree = {};
    require(r.reply.status < 500 && json_parse(&tree, r.reply.body, err) &&
            text_check(r.reply.body, err));
    const bool ok = r.reply.status == 200 || FAIL(err, ERROR_INPUT, "%.*s", STR_ARGS(r.reply.body));
    arena_free(&tree);
    request_end(s, &r, r.reply.status);
    file_unmap(&body);
    return ok;
}

/* Those that share a reader differ in their seeds. */
static const fuzz_target targets[] = {
    {"safetensors", read_weights}, {"pickle", read_weights},  {"tokenizer", read_tokenizer},
    {"protobuf", read_tokenizer},  {"model", read_model},     {"table", read_table},
    {"log", read_attack_log},      {"lexicon", read_lexicon}, {"guard", read_guard},
    {"request", read_request},
};

const fuzz_target *find_target(const char *name)
{
    for (const fuzz_target *t = targets; t < targets + COUNT_OF(targets); t++)
        if (strcmp(t->name, name) == 0)
            return t;
    return nullptr;
}
