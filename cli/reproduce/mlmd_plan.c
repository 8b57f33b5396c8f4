/* The steps that reproduce the MLMD paper. docs/reproduce-mlmd.md explains their sizes. */
#include "cli/reproduce/mlmd_plan.h"

#include <glob.h>
#include <inttypes.h>

#include "base/numbers.h"
#include "cli/download.h"
#include "cli/terminal.h"
#include "io/file.h"
#include "io/hub_cache.h"

enum {
    PAPER_PAIRS = 500,
    QUICK_PAIRS = 100,
    QUICK_ENCODER_ROWS = 16000,
    QUICK_MLM_ROWS = 2500,
    QUICK_REVIEW_WORDS = 128,
    ATTACKED_TEXTS = 3500, /* at most, as in the paper's code */
};

static constexpr double BASE_SIZE = 0.17; /* GFLOP for each token */
static constexpr double INT8_GAIN = 2.3;

static const struct {
    const char *start, *textattack_prefix;
    double gflop;
} kinds[VICTIM_COUNT] = {
    [BERT] = {"google-bert/bert-base-uncased", "textattack/bert-base-uncased-", BASE_SIZE},
    [ALBERT] = {"albert/albert-base-v2", "textattack/albert-base-v2-", BASE_SIZE},
    [MINILM] = {"sentence-transformers/all-MiniLM-L6-v2", nullptr, 0.023},
    [CNN] = {"wordcnn", "cnn-", 0.0003},
    [LSTM] = {"lstm", "lstm-", 0.0003},
};

static const struct {
    const char *on_hub, *of_word_models; /* as TextAttack names its models */
    const char *real_logs;               /* how their names start */
    double real_share;                   /* of the pairs, for each of those logs in `quick` */
} spellings[DATA_SET_COUNT] = {
    [SST2] = {"SST-2", "sst2", "sst2", 0.4},
    [AG_NEWS] = {"ag-news", "ag-news", "agnews", 0.25},
    [IMDB] = {"imdb", "imdb", "imdb", 0.16},
};

static bool is_encoder(victim_id v)
{
    return v < CNN;
}

static bool is_in_profile(const study *s, data_set_id d, victim_id v)
{
    const bool shrunk = s->quick && d != SST2;
    return !is_encoder(v) || (v == MINILM) == shrunk;
}

/* ---- Costs, in the plan's seconds ---- */

static double tokens_of(const text_sample *texts)
{
    return fmin(texts->mean_bytes / 4.4 + 2, 512);
}

static double pass_cost(const text_sample *texts, double gflop)
{
    return tokens_of(texts) * gflop / 100;
}

static double victim_cost(const draft *d)
{
    return pass_cost(&d->texts->test, kinds[d->who->victim].gflop);
}

double fast_cost(const draft *d, const text_sample *texts)
{
    return 2 * pass_cost(texts, BASE_SIZE) / INT8_GAIN +
           2.5 * pass_cost(texts, kinds[d->who->victim].gflop);
}

/* Without a guard: fills, and then so many passes of the victim, for each word. */
static double probing_cost(const draft *d, double texts, double passes)
{
    if (d->guard)
        return texts * fast_cost(d, &d->texts->test);
    const double word = pass_cost(&d->texts->test, BASE_SIZE) + passes * victim_cost(d);
    return texts * d->texts->test.mean_words * word / (d->study->quick ? INT8_GAIN : 1);
}

static double attack_cost(const draft *d, attack_id a, size_t successes)
{
    static const double queries[] = {7, 3, 4, 3}, embeddings[] = {0, 1, 4, 0}; /* for each word */
    const double embedding = pass_cost(&d->texts->test, kinds[MINILM].gflop) / INT8_GAIN;
    return 1.5 * (double)successes * d->texts->test.mean_words *
           (queries[a] * victim_cost(d) / (d->study->quick ? INT8_GAIN : 1) +
            embeddings[a] * embedding);
}

/* ---- Victims ---- */

/* A run that is only looking downloads nothing, and gives no cause. */
static bool get_resource(const study *s, const char *name, buckler_resource_paths *paths,
                         error *cause)
{
    return s->only_looking ? buckler_resource_find(name, paths, nullptr) == BUCKLER_OK
                           : obtain_resource(name, paths, cause);
}

/* TextAttack's own victim, which the paper used, or nullptr if it cannot be had. */
static const char *published_victim(study *s, data_set_id d, victim_id v)
{
    error cause;
    const char *name =
        plan_format(&s->plan, "%s%s", kinds[v].textattack_prefix,
                    is_encoder(v) ? spellings[d].on_hub : spellings[d].of_word_models);
    buffer folder = {};
    buckler_resource_paths paths;
    const bool had = is_encoder(v) ? hub_locate(name, true, &folder, &cause) ||
                                         (!s->only_looking && download_uncached(name, true, &cause))
                                   : get_resource(s, name, &paths, &cause);
    array_free(&folder);
    if (!had && !s->only_looking)
        warning("%s; a victim is trained in its place", cause.message);
    return !had ? nullptr : is_encoder(v) ? name : plan_format(&s->plan, "%s", paths.folder);
}

static void find_victim(draft *d)
{
    study *s = d->study;
    plan *p = &s->plan;
    const victim_id v = d->who->victim;
    d->learned = is_encoder(v) ? &d->texts->some : &d->texts->all;
    if (!s->quick && (d->published = published_victim(s, d->who->data_set, v))) {
        d->who->source = "TextAttack's";
        return;
    }
    d->who->source = plan_format(p, "trained on %zu rows", d->learned->rows);
    step_begin(p, "train");
    step_option(p, "model", "%s", kinds[v].start);
    step_reads_file(p, "train", d->learned->path);
    step_option(p, "seed", "%" PRIu64, s->seed);
    if (v == MINILM)
        step_option(p, "learning-rate", "1e-4");
    const double passes = is_encoder(v) ? 4.5 : 30;
    d->trained =
        step_end(p, "output", plan_format(p, "victims/%s", d->name), "",
                 passes * (double)d->learned->rows * pass_cost(d->learned, kinds[v].gflop));
}

void begin_on_victim(const draft *d, const char *verb)
{
    plan *p = &d->study->plan;
    step_begin(p, verb);
    if (d->trained)
        step_reads(p, "victim", d->trained);
    else
        step_option(p, "victim", "%s", d->published);
    step_option(p, "seed", "%" PRIu64, d->study->seed);
    if (((const mlmd_state *)d->study->state)->has_vectors)
        step_assumes(p, "counter-fitted vectors");
}

/* ---- Attacks ---- */

/* nullptr if the run is narrowed to others. */
static const step *attack(const draft *d, attack_id a, bool confident)
{
    plan *p = &d->study->plan;
    if (!study_wants(d->study, &flag_only_attack, mlmd_attacks[a].name))
        return nullptr;
    const size_t successes = confident ? divide_up(d->texts->pairs, 2) : d->texts->pairs;
    begin_on_victim(d, "attack");
    step_option(p, "recipe", "%s", mlmd_attacks[a].name);
    step_reads_file(p, "input", d->texts->test.path);
    step_option(p, "successes", "%zu", successes);
    if (a == PWWS || a == DEEPWORDBUG)
        step_option(p, "embedder", "none");
    if (d->study->quick && is_encoder(d->who->victim))
        step_option(p, "precision", "int8");
    step_setting(p, "force", nullptr); /* starts anew if another version left the partial file */
    if (confident)
        step_option(p, "min-confidence", "0.9");
    return step_end(p, "output",
                    plan_format(p, "attacks/%s-%s%s", d->name, mlmd_attacks[a].name,
                                confident ? "-confident" : ""),
                    ".jsonl", attack_cost(d, a, successes) * (1 + confident));
}

/* ---- Evaluations ---- */

#define BASELINES "mlmd,max-prob,wdr,fgws,gradmask,rde"
#define CLASSIFIERS "mlmd-mlp,mlmd-mlp-unsorted,mlmd-xgboost,mlmd-xgboost-unsorted"

static void begin_eval(const draft *d, const char *detectors)
{
    plan *p = &d->study->plan;
    begin_on_victim(d, "eval");
    if (d->guard) {
        step_reads(p, "guard", d->guard);
        return;
    }
    step_option(p, "detector", "%s", detectors);
    if (strstr(detectors, "rde"))
        step_reads_file(p, "train", d->learned->path);
    if (d->study->quick)
        step_option(p, "mlm-precision", "int8");
    if (d->study->quick && is_encoder(d->who->victim))
        step_option(p, "precision", "mixed");
    step_setting(p, "cache", plan_format(p, "%s/answers.db", p->folder));
}

/* Returns how many there are. */
static size_t read_logs(const draft *d, const step *const *logs, size_t count)
{
    size_t read = 0;
    for (size_t i = 0; i < count; i++) {
        if (logs[i])
            step_reads(&d->study->plan, "input", logs[i]);
        read += logs[i] != nullptr;
    }
    return read;
}

/* An evaluation without a log is left out. */
static void end_eval(const draft *d, eval_id id, size_t logs, double cost)
{
    static const char *const endings[EVAL_COUNT] = {
        "",           "-with-bert", "-with-albert",  "-fine-tuned",
        "-confident", "-adaptive",  "-adaptive-bae", "-real-logs",
    };
    plan *p = &d->study->plan;
    const char *name =
        plan_format(p, "figures/%s%s%s", d->name, endings[id], d->guard ? "-fast" : "");
    if (logs > 0)
        d->who->evals[d->guard ? GUARDED(id) : id] = step_end(p, "scores", name, ".json", cost);
}

static double texts_of(size_t pairs, size_t logs)
{
    return (double)pairs * ((double)logs + 1.3);
}

void plan_main(draft *d)
{
    find_victim(d);
    for (attack_id a = 0; a < ATTACK_COUNT; a++)
        d->who->attacks[a] = attack(d, a, false);
    const bool mask_only = d->who->data_set == AG_NEWS;
    begin_eval(d, mask_only ? BASELINES "," CLASSIFIERS ",mlmd-m" : BASELINES "," CLASSIFIERS);
    const size_t logs = read_logs(d, d->who->attacks, ATTACK_COUNT);
    end_eval(d, EVAL_MAIN, logs,
             30 + probing_cost(d, texts_of(d->texts->pairs, logs), 3.5 + mask_only));
}

const char *real_logs_pattern(const draft *d, const char *victim)
{
    const char *folder = option_text(d->study->options, &flag_real_logs);
    return folder ? plan_format(&d->study->plan, "%s/%s-%s-*", folder,
                                spellings[d->who->data_set].real_logs, victim)
                  : nullptr;
}

void plan_real_logs(draft *d)
{
    const victim_id v = d->who->victim;
    const char *pattern = real_logs_pattern(d, v == LSTM ? "lstm" : "bert");
    if (!pattern || v == ALBERT || v == CNN)
        return;
    plan *p = &d->study->plan;
    const double share = d->study->quick ? spellings[d->who->data_set].real_share : 1;
    const size_t pairs = (size_t)ceil(share * (double)d->texts->pairs);
    glob_t found = {};
    if (glob(pattern, 0, nullptr, &found) != 0)
        note("found no log like %s", pattern);
    begin_eval(d, BASELINES);
    for (size_t i = 0; i < found.gl_pathc; i++)
        step_reads_file(p, "input", plan_format(p, "%s", found.gl_pathv[i]));
    step_option(p, "limit-each", "%zu", pairs);
    if (d->texts->most_words > 0)
        step_option(p, "max-words", "%zu", d->texts->most_words);
    end_eval(d, EVAL_REAL_LOGS, found.gl_pathc,
             probing_cost(d, 2.0 * (double)(pairs * found.gl_pathc), 3.5));
    globfree(&found);
}

void plan_confident(draft *d, const char *detectors)
{
    const step *const confident[] = {attack(d, PWWS, true), attack(d, DEEPWORDBUG, true)};
    begin_eval(d, detectors);
    const size_t logs = read_logs(d, confident, COUNT_OF(confident));
    const bool probes = d->guard || strstr(detectors, "mlmd");
    end_eval(d, EVAL_CONFIDENT, logs,
             1 + probes * probing_cost(d, texts_of(d->texts->pairs / 2, logs), 3.5));
}

void plan_adaptive(draft *d, eval_id id, const char *recipe)
{
    plan *p = &d->study->plan;
    const size_t share = !d->study->quick ? 5 : is_encoder(d->who->victim) ? 3 : 1;
    const size_t texts = divide_up(d->texts->pairs, share);
    begin_eval(d, "mlmd,max-prob");
    step_option(p, "adaptive", "%s", recipe);
    step_option(p, "adaptive-limit", "%zu", texts);
    step_option(p, "query-budget", "%.0f", 25 * ceil(d->texts->test.mean_words));
    end_eval(d, id, read_logs(d, &d->who->attacks[PWWS], 1),
             probing_cost(d, 8.0 * (double)texts, 5) + attack_cost(d, PWWS, 2 * texts));
}

void plan_harder_attacks(draft *d)
{
    if ((d->who->victim != BERT && d->who->victim != LSTM) ||
        (d->study->quick && d->who->data_set != SST2))
        return;
    plan_confident(d, BASELINES);
    plan_adaptive(d, EVAL_ADAPTIVE, "pwws");
}

static void plan_other_mlms(draft *d)
{
    if (d->study->quick && d->who->data_set != SST2)
        return;
    for (victim_id mlm = BERT; mlm <= ALBERT; mlm++) {
        begin_eval(d, "mlmd");
        step_option(&d->study->plan, "mlm", "%s", kinds[mlm].start);
        end_eval(d, mlm == BERT ? EVAL_WITH_BERT : EVAL_WITH_ALBERT,
                 read_logs(d, &d->who->attacks[TEXTFOOLER], 1),
                 probing_cost(d, texts_of(d->texts->pairs, 1), 2));
    }
}

static void plan_fine_tuned(draft *d)
{
    plan *p = &d->study->plan;
    const bool quick = d->study->quick;
    const data_set_id set = d->who->data_set;
    if (set == SST2 || (quick && set == IMDB))
        return;
    const size_t rows = quick ? min_size(QUICK_MLM_ROWS, d->texts->all.rows) : d->texts->all.rows;
    step_begin(p, "train");
    step_option(p, "task", "mlm");
    step_option(p, "model", BUCKLER_DEFAULT_MLM);
    step_reads_file(p, "train", d->texts->all.path);
    step_option(p, "seed", "%" PRIu64, d->study->seed);
    if (quick) {
        step_option(p, "limit", "%zu", rows);
        step_option(p, "epochs", "1");
        step_option(p, "batch-size", "16");
        step_option(p, "learning-rate", "3e-5");
    }
    const step *tuned =
        step_end(p, "output", plan_format(p, "masked-lms/%s", mlmd_data_sets[set].name), "",
                 (quick ? 1 : 20) * 4.0 * (double)rows * pass_cost(&d->texts->all, BASE_SIZE));
    begin_eval(d, "mlmd");
    step_reads(p, "mlm", tuned);
    const size_t logs = read_logs(d, d->who->attacks, ATTACK_COUNT);
    end_eval(d, EVAL_FINE_TUNED, logs, probing_cost(d, texts_of(d->texts->pairs, logs), 2.3));
}

/* ---- The whole ---- */

static bool gather_texts(study *s, data_set_id id, material *m, error *err)
{
    plan *p = &s->plan;
    const char *name = mlmd_data_sets[id].name;
    const bool short_reviews = s->quick && id == IMDB;
    m->most_words = short_reviews ? QUICK_REVIEW_WORDS : 0;
    const size_t usual = short_reviews ? QUICK_PAIRS / 2 : s->quick ? QUICK_PAIRS : PAPER_PAIRS;
    m->pairs = option_integer(s->options, &flag_rows) ?: usual;
    const sample_limits all = {.seed = s->seed},
                        some = {s->quick ? QUICK_ENCODER_ROWS : 0, m->most_words, .seed = s->seed},
                        attacked = {max_size(ATTACKED_TEXTS, 7 * m->pairs), m->most_words,
                                    .seed = s->seed};
    data_set_paths paths;
    return find_data_set(name, &p->memory, &paths, err) && (m->test_file = paths.test) &&
           sample_texts(p, plan_format(p, "%s-train", name), paths.train, all, &m->all, err) &&
           sample_texts(p, plan_format(p, "%s-train", name), paths.train, some, &m->some, err) &&
           sample_texts(p, plan_format(p, "%s-test", name), paths.test, attacked, &m->test, err);
}

/* A step that needs one which cannot be had fails, and says so. Returns has_vectors. */
static bool gather_lexicons(const study *s)
{
    buckler_resource_paths paths;
    error cause;
    get_resource(s, "pos-perceptron", &paths, &cause);
    return buckler_resource_find("counterfitted", &paths, nullptr) == BUCKLER_OK ||
           (buckler_resource_find("counterfitted-neighbours", &paths, nullptr) != BUCKLER_OK &&
            get_resource(s, "counterfitted", &paths, &cause));
}

bool plan_stages(study *s, const char *victims, stage *const *stages, size_t count, error *err)
{
    mlmd_state *state = s->state = arena_zalloc(&s->plan.memory, 1, sizeof *state, err);
    const char *logs = option_text(s->options, &flag_real_logs);
    if (!state)
        return false;
    if (logs && !is_folder(logs))
        return FAIL(err, ERROR_USAGE, "--logs: %s is not a folder", logs);
    state->has_vectors = gather_lexicons(s);
    material texts[DATA_SET_COUNT];
    draft drafts[DATA_SET_COUNT * VICTIM_COUNT];
    size_t drafted = 0;
    for (data_set_id d = 0; d < DATA_SET_COUNT; d++) {
        error cause;
        bool wanted = study_wants(s, &flag_only_data_set, mlmd_data_sets[d].name);
        if (wanted && !(wanted = gather_texts(s, d, &texts[d], &cause))) {
            warning("%s is not run: %s", mlmd_data_sets[d].title, cause.message);
            state->obstacles[d] = plan_format(&s->plan, "%s", cause.message);
        }
        for (victim_id v = VICTIM_COUNT; v-- > 0;) { /* the cheapest first */
            state->subjects[d][v] = (subject){.data_set = d, .victim = v};
            const char *name = mlmd_victims[v].name;
            if (wanted && is_in_profile(s, d, v) && is_choice(name, victims) &&
                study_wants(s, &flag_only_victim, name))
                drafts[drafted++] =
                    (draft){s, &state->subjects[d][v], &texts[d],
                            .name = plan_format(&s->plan, "%s-%s", mlmd_data_sets[d].name, name)};
        }
    }

    for (size_t i = 0; i < count; i++)
        for (draft *d = drafts; d < drafts + drafted; d++)
            stages[i](d);
    return true;
}

/* The main tables are whole before any variant starts. */
bool mlmd_make_plan(study *s, error *err)
{
    stage *const stages[] = {plan_main, plan_real_logs, plan_harder_attacks, plan_other_mlms,
                             plan_fine_tuned};
    return plan_stages(s, mlmd_paper.victims, stages, COUNT_OF(stages), err);
}
