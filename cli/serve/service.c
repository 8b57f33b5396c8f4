#include "cli/serve/service.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/arena.h"
#include "cli/attack_rows.h"
#include "cli/attack_text_flags.h"
#include "cli/flags.h"
#include "cli/results.h"
#include "cli/terminal.h"

static const flag flag_recipes = {
    .name = "recipes",
    .argument = "NAMES",
    .help = "those that the page and /v1/attack offer, between commas, or none",
    .fallback = "deepwordbug,pwws,pruthi,invisible",
};
static const flag flag_queries = {
    .name = "query-budget",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "for each attack",
    .fallback = "2000",
    .least = 1,
    .most = INT64_MAX,
};
static const flag flag_seconds = {
    .name = "time-budget",
    .kind = FLAG_NUMBER,
    .argument = "SECONDS",
    .help = "for each attack",
    .fallback = "10",
};
const flag_group served_attack_flags = {
    "Attacks",
    FLAGS(&flag_recipes, &flag_queries, &flag_seconds, &flag_embedder),
};

/* ---- Answering ---- */

static const buckler_partners no_partners;

static bool is_still_wanted(void *context, const char *, uint64_t, uint64_t)
{
    const mixed_batch *b = context;
    for (size_t i = 0; i < b->count; i++)
        if (!b->orders[i]->abandoned)
            return true;
    return false;
}

static page *begin_result(order *o)
{
    o->answered++;
    put_open(&o->results, nullptr, '{');
    return &o->results;
}

static bool predict(const service *s, mixed_batch b, arena *memory, error *err)
{
    const buckler_victim_info *victim = buckler_victim_describe(s->models.victim);
    const size_t width = victim->outputs;
    buckler_prediction *labels = arena_alloc(memory, b.count, sizeof *labels, err);
    float *logits = arena_alloc(memory, b.count, 2 * width * sizeof *logits, err);
    if (!labels || !logits)
        return false;
    float *chances = logits + b.count * width;
    const buckler_progress watcher = {is_still_wanted, &b};
    buckler_error cause;
    if (!succeeded(buckler_predict_watched(s->models.victim, b.texts, no_partners, b.count,
                                           &watcher, labels, logits, chances, &cause),
                   &cause, err))
        return false;
    for (size_t i = 0; i < b.count; i++) {
        page *p = begin_result(b.orders[i]);
        put_prediction(p, victim,
                       (prediction_row){labels[i], logits + i * width, chances + i * width});
        put_close(p, '}');
    }
    return true;
}

static bool detect(const service *s, mixed_batch b, arena *memory, error *err)
{
    buckler_verdict *verdicts = arena_alloc(memory, b.count, sizeof *verdicts, err);
    const buckler_progress watcher = {is_still_wanted, &b};
    buckler_error cause;
    if (!verdicts || !succeeded(buckler_detect_watched(s->models.detector, b.texts, no_partners,
                                                       b.count, &watcher, verdicts, &cause),
                                &cause, err))
        return false;
    for (size_t i = 0; i < b.count; i++) {
        page *p = begin_result(b.orders[i]);
        put_verdict(p, buckler_victim_describe(s->models.victim), &verdicts[i],
                    str_of_text(b.texts[i]));
        put_close(p, '}');
        b.orders[i]->decisions[verdicts[i].decision - BUCKLER_UNDECIDED]++;
    }
    buckler_verdicts_release(verdicts, b.count);
    return true;
}

static bool attack(const service *s, mixed_batch b, error *err)
{
    order *o = b.orders[0];
    const buckler_attack_rows rows = {o->texts, .count = 1, .progress = {is_still_wanted, &b}};
    buckler_attack_result result;
    buckler_error cause;
    if (!succeeded(buckler_attack(o->attacker, &rows, &result, &cause), &cause, err))
        return false;
    const shown_result shown = {.original = str_of_text(*o->texts),
                                .result = &result,
                                .victim = buckler_victim_describe(s->models.victim)};
    put_result_json(begin_result(o), &shown);
    put_close(&o->results, '}');
    buckler_attack_results_release(&result, 1);
    return true;
}

bool service_answer(const service *s, mixed_batch b, error *err)
{
    const task t = b.orders[0]->task;
    arena memory = {};
    const bool ok = t == TASK_PREDICT  ? predict(s, b, &memory, err)
                    : t == TASK_DETECT ? detect(s, b, &memory, err)
                                       : attack(s, b, err);
    arena_free(&memory);
    return ok;
}

/* ---- Opening ---- */

static bool reads_tables(const service *s)
{
    return buckler_victim_describe(s->models.victim)->column_count > 0;
}

static bool open_victim_and_detector(service *s, const options *o, error *err)
{
    const char *detector = option_text(o, &flag_detector);
    if (!detector || strcmp(detector, "none") != 0)
        return open_guard(&s->models, o, err);
    if (option_given(o, &flag_guard) || option_given(o, &flag_threshold))
        return FAIL(err, ERROR_USAGE, "--detector none takes no --guard or --threshold");
    const buckler_options runtime = runtime_options(o);
    return open_victim(&s->models, o, &flag_victim, &runtime, err);
}

static bool offer_attack(service *s, const options *o, const char *name, error *err)
{
    const char *mlm = option_nth(o, &flag_mlm, 0) ?: BUCKLER_DEFAULT_BAE_MLM;
    buckler_recipe recipe;
    buckler_error cause;
    if (!succeeded(buckler_recipe_find(name, &recipe, &cause), &cause, err) ||
        !open_recipe_models(&s->aids, o, recipe, mlm, err) || !array_reserve(&s->attacks, 1, err))
        return false;
    buckler_attack_options chosen = read_attack_options(o, recipe.name, &s->aids);
    chosen.query_budget = option_integer(o, &flag_queries);
    chosen.time_budget = option_number(o, &flag_seconds);
    buckler_attacker *attacker;
    if (!succeeded(buckler_attacker_open(s->models.victim, &chosen, &attacker, &cause), &cause,
                   err))
        return false;
    s->attacks.items[s->attacks.count++] = (offered_attack){recipe.name, attacker};
    return true;
}

/* A recipe that was asked for must open. A default one that cannot is left out. */
static bool offer_attacks(service *s, const options *o, error *err)
{
    if (strcmp(option_text(o, &flag_recipes), "none") == 0)
        return true;
    char *names = strdup(option_text(o, &flag_recipes)), *rest = names;
    bool ok = names || FAIL_MEMORY(err);
    for (const char *name; ok && (name = strsep(&rest, ","));) {
        if (offer_attack(s, o, name, err))
            continue;
        ok = !option_given(o, &flag_recipes);
        if (ok)
            note("%s is not on offer: %s", name, err->message);
    }
    free(names);
    return ok;
}

/* Weights are packed on first use, and no client should wait for that. It also brings out a guard
 * that does not fit. */
static bool warm_up(const service *s, task t, error *err)
{
    static const char sample[] = "a warm and clever film";
    order o = {.task = t};
    const mixed_batch b = {&(buckler_text){sample, sizeof sample - 1}, &(order *){&o}, 1};
    const bool ok = reads_tables(s) || service_answer(s, b, err);
    page_free(&o.results);
    return ok;
}

bool service_open(service *s, const options *o, error *err)
{
    *s = (service){.name = option_text(o, &flag_victim),
                   .precision =
                       runtime_options(o).precision ? option_text(o, &flag_precision) : "fp32"};
    if (option_number(o, &flag_seconds) <= 0)
        return FAIL(err, ERROR_USAGE, "--time-budget is %s, expected more than 0",
                    option_text(o, &flag_seconds));
    buckler_error cause;
    if (!open_victim_and_detector(s, o, err) ||
        !succeeded(buckler_victim_fingerprint(s->models.victim, &s->fingerprint, &cause), &cause,
                   err))
        return false;
    snprintf(s->stamp, sizeof s->stamp, "%016" PRIx64 " %s", s->fingerprint, s->precision);
    return offer_attacks(s, o, err) && warm_up(s, TASK_PREDICT, err) &&
           (!s->models.detector || warm_up(s, TASK_DETECT, err));
}

void service_close(service *s)
{
    for (size_t i = 0; i < s->attacks.count; i++)
        buckler_attacker_close(s->attacks.items[i].attacker);
    array_free(&s->attacks);
    models_close(&s->aids);
    models_close(&s->models);
}

/* ---- Describing ---- */

bool service_offers(const service *s, task t, error *err)
{
    if (t == TASK_DETECT && !s->models.detector)
        return FAIL(err, ERROR_UNSUPPORTED, "this server was started with --detector none");
    return t != TASK_ATTACK || s->attacks.count > 0 ||
           FAIL(err, ERROR_UNSUPPORTED, "this server offers no attack: see its --recipes");
}

const buckler_attacker *service_attacker(const service *s, const char *recipe)
{
    for (size_t i = 0; i < s->attacks.count; i++)
        if (!recipe || strcmp(recipe, s->attacks.items[i].recipe) == 0)
            return s->attacks.items[i].attacker;
    return nullptr;
}

static void put_names(page *p, const char *key, const char *const *names, size_t count)
{
    put_open(p, key, '[');
    for (size_t i = 0; i < count; i++)
        put_string(p, nullptr, names[i]);
    put_close(p, ']');
}

void put_service(page *p, const service *s)
{
    const buckler_victim_info *victim = buckler_victim_describe(s->models.victim);
    const buckler_detector_info *detector =
        s->models.detector ? buckler_detector_describe(s->models.detector) : nullptr;
    put_string(p, "name", s->name);
    put_hash(p, "fingerprint", s->fingerprint);
    put_names(p, "label_names", victim->label_names, victim->labels);
    put_names(p, "output_names", victim->output_names, victim->outputs);
    put_bool(p, "sigmoid", victim->sigmoid);
    put_string(p, "mask_token", victim->mask);
    put_string(p, "unknown_token", victim->unknown);
    put_string(p, "precision", s->precision);
    put_names(p, "columns", victim->columns, victim->column_count);
    put_string(p, "detector", detector ? detector->method : nullptr);
    put_number(p, "threshold", detector && detector->has_threshold ? detector->threshold : NAN);
    put_open(p, "recipes", '[');
    for (size_t i = 0; i < s->attacks.count; i++)
        put_string(p, nullptr, s->attacks.items[i].recipe);
    put_close(p, ']');
    put_string(p, "version", BUCKLER_VERSION);
}
