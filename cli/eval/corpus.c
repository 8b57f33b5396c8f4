#include "cli/eval/corpus.h"

#include "base/numbers.h"
#include "base/random.h"
#include "cli/flags.h"
#include "cli/input.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "detect/words.h"
#include "io/attack_log.h"

enum {
    ROWS_PER_BATCH = 64,
    LEAST_CLEAN_SAMPLE = 50, /* with few pairs, a sample of their size would say nothing */
};

const flag flag_logs = {
    .name = "input",
    .argument = "LOG",
    .help = "TextAttack's CSV or text log, gzipped or not, or - for standard input. May be "
            "repeated",
    .repeatable = true,
};
const flag flag_pair_limit = {
    .name = "limit",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "stop reading after N pairs that fool the victim",
    .least = 1,
    .most = MOST_ROWS,
};
const flag flag_limit_each = {
    .name = "limit-each",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "the same, for each log",
    .least = 1,
    .most = MOST_ROWS,
};
const flag flag_max_words = {
    .name = "max-words",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "pass over the rows whose original is longer",
    .least = 1,
    .most = MOST_ROWS,
};
const flag flag_unchecked_side = {
    .name = "fixed",
    .kind = FLAG_CHOICE,
    .argument = "first|second",
    .help = "of sentence pairs, the text that the detector leaves alone; by default the one that "
            "the attacks changed less often",
};

typedef struct {
    size_t number;
    int label;                  /* or LABEL_NONE: the answer on the original stands in */
    size_t original, perturbed; /* indexes of `seen`; equal unless the attack succeeded */
} log_row;

typedef struct {
    eval_corpus *corpus;
    buckler_victim *victim;
    file_form form;
    buckler_detector *confidence; /* asks the victim through the cache */
    label_map *labels;
    size_t limit, limit_each, max_words;
    progress progress;

    /* Every distinct text met, and the victim's answers to those asked about so far. */
    text_set seen;
    ARRAY(buckler_verdict) answers;

    ARRAY(log_row) pending; /* read, and awaiting those answers */
    ARRAY(size_t) originals;
    usual_answers usual; /* to the originals of the current log */

    bool sentence_pairs;    /* in every row, or in none */
    size_t side_changed[2]; /* by so many successful attacks */
} reader;

bool corpus_texts(const eval_corpus *c, const size_t *indexes, size_t count, arena *memory,
                  batch *out, error *err)
{
    buckler_text *texts = arena_alloc(memory, count, 2 * sizeof *texts, err);
    if (!texts)
        return false;
    for (size_t i = 0; i < count; i++)
        texts[i] = c->chosen.texts.items[indexes[i]];
    *out = (batch){texts, .count = count,
                   .partners = take_pairs_apart(texts, count, c->first_fixed, texts + count)};
    return true;
}

static bool check_kind(reader *r, const attack_result *result, error *err)
{
    const bool is_pair = result->original_second.data;
    if (r->originals.count == 0)
        r->sentence_pairs = is_pair;
    return is_pair == r->sentence_pairs ||
           FAIL(err, ERROR_INPUT, "found single texts and sentence pairs, expected one kind");
}

static bool add_row(reader *r, log_summary *log, const attack_result *result, error *err)
{
    log_row row = {.number = result->number};
    if (count_words(result->original) + count_words(result->original_second) > r->max_words)
        return true;
    if (!check_kind(r, result, err) || !label_map_class(r->labels, result->label, &row.label, err))
        return FAIL_AT(err, "%s: row %zu", log->name, row.number);
    const bool attacked = result->outcome == ATTACK_SUCCEEDED;
    log->rows++;
    log->attacks += attacked;
    r->side_changed[0] += attacked && !str_equal(result->original, result->perturbed);
    r->side_changed[1] += attacked && !str_equal(result->original_second, result->perturbed_second);
    if (!text_set_add(&r->seen, result->original, result->original_second, &row.original, err))
        return false;
    row.perturbed = row.original;
    return (!attacked || text_set_add(&r->seen, result->perturbed, result->perturbed_second,
                                      &row.perturbed, err)) &&
           array_push(&r->pending, row, err) && array_push(&r->originals, row.original, err);
}

static bool predict_new_texts(reader *r, error *err)
{
    const size_t first = r->answers.count, count = r->seen.texts.count - first;
    if (count == 0)
        return true;
    buckler_text texts[2 * ROWS_PER_BATCH], fixed[2 * ROWS_PER_BATCH];
    memcpy(texts, r->seen.texts.items + first, count * sizeof *texts);
    const buckler_partners partners = take_pairs_apart(texts, count, r->corpus->first_fixed, fixed);
    buckler_error cause;
    if (!array_reserve(&r->answers, count, err) ||
        !succeeded(buckler_detect_pairs(r->confidence, texts, partners, count,
                                        r->answers.items + first, &cause),
                   &cause, err))
        return false;
    buckler_verdicts_release(r->answers.items + first, count);
    r->answers.count += count;
    return true;
}

/* Chooses a text that was seen to be scored. */
static bool select_text(reader *r, size_t seen, size_t *index, error *err)
{
    return text_set_add_from(&r->corpus->chosen, &r->seen, seen, index, err);
}

static bool judge_pending(reader *r, log_summary *log, error *err)
{
    eval_corpus *c = r->corpus;
    if (!predict_new_texts(r, err))
        return false;
    for (size_t i = 0; i < r->pending.count; i++) {
        const log_row row = r->pending.items[i];
        const int before = r->answers.items[row.original].label;
        const int after = r->answers.items[row.perturbed].label;
        tally_add(&log->originals, row.label, before);
        usual_answers_add(&r->usual, row.label, before);
        if (after == before || !(row.label == LABEL_NONE || before == row.label))
            continue;
        fooling_pair pair = {
            .log = (size_t)(log - c->logs.items),
            .row = row.number,
            .label = before,
            .origin = text_set_origin(&r->seen, row.original),
            .confidence = r->answers.items[row.perturbed].score,
        };
        if (!select_text(r, row.original, &pair.original, err) ||
            !select_text(r, row.perturbed, &pair.perturbed, err) ||
            !array_push(&c->pairs, pair, err))
            return false;
        log->pairs++;
    }
    r->pending.count = 0;
    return true;
}

static bool read_rows(reader *r, attack_log *file, log_summary *log, error *err)
{
    const eval_corpus *c = r->corpus;
    const size_t wanted = min_size(r->limit - c->pairs.count, r->limit_each);
    for (bool ended = false; !ended && log->pairs < wanted;) {
        /* No more attacks than could all be kept, so that nothing is read past the limit. */
        const size_t most_attacks = log->attacks + min_size(wanted - log->pairs, ROWS_PER_BATCH);
        while (!ended && r->pending.count < ROWS_PER_BATCH && log->attacks < most_attacks) {
            const attack_result *result;
            if (!attack_log_next(file, &result, err) || (result && !add_row(r, log, result, err)))
                return false;
            ended = !result;
        }
        if (!judge_pending(r, log, err))
            return false;
        progress_update(&r->progress, "finding what fools the victim", c->pairs.count,
                        r->limit == SIZE_MAX ? 0 : r->limit);
    }
    return true;
}

static bool read_log(reader *r, const char *path, error *err)
{
    eval_corpus *c = r->corpus;
    r->usual = (usual_answers){};
    attack_log *file;
    if (!attack_log_open(path, r->form, &file, err))
        return false;
    const char *name = arena_copy(&c->chosen.memory, str_of(attack_log_name(file)), err);
    const bool ok = name && array_push(&c->logs, (log_summary){.name = name}, err) &&
                    read_rows(r, file, &c->logs.items[c->logs.count - 1], err);
    attack_log_close(file);
    if (!ok)
        return false;

    const log_summary *log = &c->logs.items[c->logs.count - 1];
    if (log->rows == 0 && c->pairs.count == r->limit)
        note("%s: not read, since --limit was reached", name);
    else
        note("%s: %zu of %zu successful attack%s, in %zu row%s, fool this victim", name, log->pairs,
             log->attacks, plural(log->attacks), log->rows, plural(log->rows));
    warn_of_label_order(log->originals, &r->usual, r->victim, name);
    return true;
}

static int compare_sizes(const void *a, const void *b)
{
    const size_t x = *(const size_t *)a, y = *(const size_t *)b;
    return (x > y) - (x < y);
}

static bool sample_clean_texts(reader *r, uint64_t seed, error *err)
{
    eval_corpus *c = r->corpus;
    if (c->pairs.count == 0)
        return true;
    size_t *originals = r->originals.items, distinct = 0;
    qsort(originals, r->originals.count, sizeof *originals, compare_sizes);
    for (size_t i = 0; i < r->originals.count; i++)
        if (distinct == 0 || originals[i] != originals[distinct - 1])
            originals[distinct++] = originals[i];

    /* Selection sampling: each is taken with the chance wanted / left. */
    rng draws = {seed};
    const size_t wanted = max_size(c->pairs.count, LEAST_CLEAN_SAMPLE);
    for (size_t i = 0, index; i < distinct; i++)
        if (rng_below(&draws, distinct - i) < wanted - c->clean.count &&
            !(select_text(r, originals[i], &index, err) && array_push(&c->clean, index, err)))
            return false;
    return true;
}

static bool choose_fixed_side(const reader *r, const char *asked, error *err)
{
    if (!r->sentence_pairs)
        return !asked ||
               FAIL(err, ERROR_USAGE, "--fixed is for sentence pairs, and these logs have none");
    const bool first =
        asked ? strcmp(asked, "first") == 0 : r->side_changed[0] < r->side_changed[1];
    r->corpus->first_fixed = first;
    const size_t unseen = r->side_changed[!first];
    note("these are sentence pairs: the detector checks the %s text of each",
         first ? "second" : "first");
    if (unseen > 0)
        warning("%zu successful attack%s changed the text that is not checked: see --fixed", unseen,
                plural(unseen));
    return true;
}

bool corpus_read(eval_corpus *c, const options *o, const flag *logs, const char *fixed,
                 const models *m, error *err)
{
    reader r = {
        .corpus = c,
        .victim = m->victim,
        .form = form_of_files(o),
        .limit = option_integer(o, &flag_pair_limit) ?: SIZE_MAX,
        .limit_each = option_integer(o, &flag_limit_each) ?: SIZE_MAX,
        .max_words = option_integer(o, &flag_max_words) ?: SIZE_MAX,
        .progress = progress_start("pairs"),
    };
    const buckler_detector_options confidence = {"max-prob", .cache = m->cache};
    buckler_error cause;
    bool ok =
        open_label_map(o, m->victim, &r.labels, err) &&
        succeeded(buckler_detector_open(m->victim, nullptr, &confidence, &r.confidence, &cause),
                  &cause, err);
    if (ok)
        label_map_read_indexes(r.labels);
    for (size_t i = 0; ok && option_nth(o, logs, i); i++)
        ok = read_log(&r, option_nth(o, logs, i), err);
    ok = ok && choose_fixed_side(&r, fixed, err) &&
         sample_clean_texts(&r, option_integer(o, &flag_seed), err);

    buckler_detector_close(r.confidence);
    label_map_close(r.labels);
    text_set_free(&r.seen);
    array_free(&r.answers);
    array_free(&r.pending);
    array_free(&r.originals);
    return ok;
}

void corpus_free(eval_corpus *c)
{
    array_free(&c->logs);
    text_set_free(&c->chosen);
    array_free(&c->pairs);
    array_free(&c->clean);
}

log_summary corpus_totals(const eval_corpus *c)
{
    log_summary sum = {};
    for (size_t i = 0; i < c->logs.count; i++) {
        const log_summary *log = &c->logs.items[i];
        sum.rows += log->rows;
        sum.attacks += log->attacks;
        sum.pairs += log->pairs;
        sum.originals.labelled += log->originals.labelled;
        sum.originals.correct += log->originals.correct;
    }
    return sum;
}
