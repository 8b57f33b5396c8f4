/* Buckler: guard text classifiers against adversarial text, on CPUs.
 *
 *     buckler_error err;
 *     buckler_victim *victim = NULL;
 *     buckler_mlm *mlm = NULL;
 *     buckler_detector *detector = NULL;
 *     buckler_text text = {"a charmng journey", 17};
 *     buckler_verdict verdict;
 *
 *     if (buckler_victim_open(BUCKLER_DEFAULT_VICTIM, NULL, &victim, &err) ||
 *         buckler_mlm_open(BUCKLER_DEFAULT_MLM, NULL, &mlm, &err) ||
 *         buckler_detector_open(victim, mlm, NULL, &detector, &err) ||
 *         buckler_detect(detector, &text, 1, &verdict, &err)) {
 *         fprintf(stderr, "%s\n", err.message);
 *     } else {
 *         printf("S = %.2f\n", verdict.score);
 *         buckler_verdicts_release(&verdict, 1);
 *     }
 *     buckler_detector_close(detector);
 *     buckler_mlm_close(mlm);
 *     buckler_victim_close(victim);
 *
 * Throughout:
 * - A call returns BUCKLER_OK, or else fills *err and leaves nothing to free.
 * - The caller owns each handle; threads may share it; its close function accepts NULL.
 * - Options may be NULL, and a zeroed field means the default.
 * - A model's `name` is a folder, or a Hugging Face name that is in the cache.
 * - The library never prints or exits.
 *
 * docs/library.md covers linking, progress, threads and forks.
 */
#ifndef BUCKLER_H
#define BUCKLER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BUCKLER_VERSION "0.1.0"
#define BUCKLER_DEFAULT_VICTIM "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
#define BUCKLER_DEFAULT_MLM "FacebookAI/roberta-base"
#define BUCKLER_DEFAULT_BAE_MLM "google-bert/bert-base-uncased"
#define BUCKLER_DEFAULT_EMBEDDER "sentence-transformers/all-MiniLM-L6-v2"

/* The BUCKLER_VERSION of the library that is running. */
const char *buckler_version(void);

typedef enum {
    BUCKLER_OK,
    BUCKLER_ERROR_IO,          /* the system or the network refused */
    BUCKLER_ERROR_FORMAT,      /* a file is damaged, or is not what it should be */
    BUCKLER_ERROR_UNSUPPORTED, /* well-formed, but beyond what Buckler implements */
    BUCKLER_ERROR_INPUT,       /* a text cannot be used */
    BUCKLER_ERROR_USAGE,       /* an option is wrong */
    BUCKLER_ERROR_NOT_CACHED,  /* call buckler_download, then try again */
    BUCKLER_ERROR_MEMORY,
    BUCKLER_ERROR_CANCELLED,
} buckler_status;

typedef struct {
    char message[1024];
} buckler_error;

/* UTF-8, of at most 16 MiB. It need not end in NUL. */
typedef struct {
    const char *data;
    size_t size;
} buckler_text;

/* Makes sentence pairs of a call's texts: texts[i] here is the other side of its text i, and is
 * held fixed. With NULL `texts`, a call whose name ends in _pairs does what its namesake does. */
typedef struct {
    const buckler_text *texts;
    bool come_first; /* in the pair, as the model reads it */
} buckler_partners;

/* Called on the calling thread: as each stage, `what`, begins, and about 20 times a second within
 * it, whether or not `done` has moved. Returning false cancels the call. A call whose name ends in
 * _watched takes one, which may be NULL, and otherwise does what its namesake does. */
typedef struct {
    bool (*report)(void *context, const char *what, uint64_t done, uint64_t total);
    void *context;
} buckler_progress;

typedef enum {
    BUCKLER_PRECISION_DEFAULT, /* fp32; int8 for probes, screening and similarities */
    BUCKLER_PRECISION_FP32,
    BUCKLER_PRECISION_INT8,
    BUCKLER_PRECISION_BF16, /* of an encoder's products, also in training; only some CPUs have it */
} buckler_precision;

typedef struct {
    int threads;     /* default: OpenMP's, which is one for each core that the process may use */
    const char *isa; /* as the command's --isa, such as "avx2" or "blas"; default: the best */
    buckler_precision precision;
    const char *label; /* the output of a multi-label victim to decide on: a name or an index */
} buckler_options;

/* ---- Downloading: in libbuckler-net, the layer that links libcurl and libarchive ---- */

/* Fetches into Hugging Face's cache whichever of a model's files it lacks. */
buckler_status buckler_download(const char *name, bool with_weights,
                                const buckler_progress *progress, buckler_error *err);

/* A data set, a lexicon or one of TextAttack's word models. They are kept in the folder that
 * BUCKLER_DATA names: see docs/downloads.md. */
typedef struct {
    const char *name, *summary;
} buckler_resource;

/* NULL past the last. */
const buckler_resource *buckler_resource_at(size_t index);

typedef struct {
    char folder[4096];
    char train[4096], test[4096]; /* empty unless it is a data set */
} buckler_resource_paths;

/* Says where its files belong, without the network. Fills *paths also with
 * BUCKLER_ERROR_NOT_CACHED, which means that some are missing. */
buckler_status buckler_resource_find(const char *name, buckler_resource_paths *paths,
                                     buckler_error *err);

/* Fetches, checks and converts it, unless it is there. It replaces no file. */
buckler_status buckler_resource_download(const char *name, const buckler_progress *progress,
                                         buckler_error *err);

/* ---- Growing trees, with XGBoost, whose library is loaded when it is first needed ---- */

/* Only fitting needs it: a guard that holds trees works without. There is nothing to close. */
typedef struct buckler_booster buckler_booster;
const buckler_booster *buckler_xgboost(void);

/* ---- Tokenizing ---- */

typedef struct buckler_tokenizer buckler_tokenizer;

buckler_status buckler_tokenizer_open(const char *name, buckler_tokenizer **out,
                                      buckler_error *err);
void buckler_tokenizer_close(buckler_tokenizer *tokenizer);

typedef struct {
    int32_t *ids; /* start and end tokens included */
    size_t count;
    bool truncated; /* cut to the tokenizer's model_max_length */
    size_t typed;   /* so many of the last ids have token type 1: none, unless it is a pair */
} buckler_tokens;

/* Fills tokens[0..count), which the caller releases. */
buckler_status buckler_tokenize(const buckler_tokenizer *tokenizer, const buckler_text *texts,
                                size_t count, const buckler_options *options,
                                buckler_tokens *tokens, buckler_error *err);
buckler_status buckler_tokenize_pairs(const buckler_tokenizer *tokenizer, const buckler_text *texts,
                                      buckler_partners partners, size_t count,
                                      const buckler_options *options, buckler_tokens *tokens,
                                      buckler_error *err);
void buckler_tokens_release(buckler_tokens *tokens, size_t count);

/* ---- Classifying ---- */

typedef struct buckler_victim buckler_victim;

buckler_status buckler_victim_open(const char *name, const buckler_options *options,
                                   buckler_victim **out, buckler_error *err);
void buckler_victim_close(buckler_victim *victim);

/* A classifier of the caller's own. */
typedef struct {
    const char *name; /* guard files are tied to it: give a changed model a new name */
    size_t classes;   /* at least 2 */
    const char *const *class_names; /* or NULL, for their numbers */
    /* Set one. They fill [count, classes] or [count], return false to fail the call, and run on the
     * thread that made it. */
    bool (*logits)(void *context, const buckler_text *texts, size_t count, float *logits);
    bool (*labels)(void *context, const buckler_text *texts, size_t count, int *labels);
    void *context;
} buckler_callback;

/* Copies *callback and its names. */
buckler_status buckler_victim_wrap(const buckler_callback *callback, buckler_victim **out,
                                   buckler_error *err);

/* More than a callback: a classifier that any thread may ask, and that says why it fails. */
typedef struct {
    const char *name; /* for messages */
    uint64_t fingerprint;
    size_t outputs;
    const char *const *output_names;
    bool sigmoid;               /* the outputs are independent */
    const char *mask, *unknown; /* its own spellings of those tokens, or NULL */
    /* Fills logits [count, outputs], and may set truncated [count]. While it works it reports the
     * texts that are done to `progress`, and gives up if that returns false. */
    buckler_status (*classify)(void *context, const buckler_text *texts, size_t count,
                               const buckler_progress *progress, float *logits, bool *truncated,
                               buckler_error *err);
    void (*close)(void *context);
    void *context;
} buckler_backend;

/* The victim owns the context, which is closed on failure too. The strings must last until then. */
buckler_status buckler_victim_adopt(const buckler_backend *backend, const buckler_options *options,
                                    buckler_victim **out, buckler_error *err);

/* How to reach a classifier behind an HTTP endpoint. Each default is taken from the environment, if
 * it is set there: BUCKLER_VICTIM_TOKEN, and so on. See docs/remote-victims.md. */
typedef struct {
    const char *token; /* "" for none */
    size_t timeout;    /* seconds for one request; default 120 */
    size_t tries;      /* of one request; default 7 */
    size_t batch;      /* the most texts in one; by default what the server takes */
    /* May be NULL. Runs before each pause between tries, on any thread that asks the victim. */
    void (*on_retry)(void *context, const char *why, double seconds);
    void *context;
} buckler_connection;

/* In libbuckler-net. `address` starts with http:// or https://, and leads to `buckler serve` or to
 * one of Hugging Face's text-classification servers. */
buckler_status buckler_victim_connect(const char *address, const buckler_connection *connection,
                                      const buckler_options *options, buckler_victim **out,
                                      buckler_error *err);

/* A softmax head has one label for each output. A single-logit head, or a multi-label head with
 * options.label, has two: 0 is "not toxic" and 1 is "toxic", say. A multi-label head without
 * options.label reports its strongest output, and cannot be guarded. */
typedef struct {
    size_t outputs; /* logits for each text */
    const char *const *output_names;
    size_t labels;
    const char *const *label_names;
    bool sigmoid; /* the outputs are independent */
    /* With these names, each text is a row of a table: its cells, with tabs between them. */
    const char *const *columns;
    size_t column_count;
    const char *mask, *unknown; /* what stands for a hidden word, and for an unknown one */
} buckler_victim_info;

/* Lives as long as the victim. */
const buckler_victim_info *buckler_victim_describe(const buckler_victim *victim);

typedef struct {
    uint64_t queries; /* texts that it was asked about */
    uint64_t passes;  /* those that were new, and reached the model */
} buckler_victim_counts;

buckler_victim_counts buckler_victim_count(const buckler_victim *victim);

typedef struct {
    int label;
    bool truncated; /* the victim read only part of the text */
} buckler_prediction;

/* Fills predictions[0..count) and, unless NULL, logits and probabilities, each [count, outputs]. */
buckler_status buckler_predict(buckler_victim *victim, const buckler_text *texts, size_t count,
                               buckler_prediction *predictions, float *logits, float *probabilities,
                               buckler_error *err);

/* Only an encoder reads pairs. */
buckler_status buckler_predict_pairs(buckler_victim *victim, const buckler_text *texts,
                                     buckler_partners partners, size_t count,
                                     buckler_prediction *predictions, float *logits,
                                     float *probabilities, buckler_error *err);
buckler_status buckler_predict_watched(buckler_victim *victim, const buckler_text *texts,
                                       buckler_partners partners, size_t count,
                                       const buckler_progress *progress,
                                       buckler_prediction *predictions, float *logits,
                                       float *probabilities, buckler_error *err);

/* ---- Filling masks ---- */

typedef struct buckler_mlm buckler_mlm;

buckler_status buckler_mlm_open(const char *name, const buckler_options *options, buckler_mlm **out,
                                buckler_error *err);
void buckler_mlm_close(buckler_mlm *mlm);

typedef struct {
    int32_t id;
    float probability;
    char token[256]; /* decoded, as in " cold" or "##ing"; a longer one is cut */
} buckler_fill;

/* Each text holds one mask, written <mask> or [MASK] whatever the model. Fills [count, top], the
 * likeliest first. */
buckler_status buckler_fill_masks(buckler_mlm *mlm, const buckler_text *texts, size_t count,
                                  size_t top, buckler_fill *fills, buckler_error *err);
buckler_status buckler_fill_masks_watched(buckler_mlm *mlm, const buckler_text *texts, size_t count,
                                          size_t top, const buckler_progress *progress,
                                          buckler_fill *fills, buckler_error *err);

/* ---- Sentence vectors ---- */

typedef struct buckler_embedder buckler_embedder;

buckler_status buckler_embedder_open(const char *name, const buckler_options *options,
                                     buckler_embedder **out, buckler_error *err);
void buckler_embedder_close(buckler_embedder *embedder);
size_t buckler_embedder_width(const buckler_embedder *embedder);

/* Fills vectors [count, width]: the mean of each text's final states, at unit length. */
buckler_status buckler_embed(buckler_embedder *embedder, const buckler_text *texts, size_t count,
                             float *vectors, buckler_error *err);
buckler_status buckler_embed_watched(buckler_embedder *embedder, const buckler_text *texts,
                                     size_t count, const buckler_progress *progress, float *vectors,
                                     buckler_error *err);

/* ---- Fingerprints ---- */

/* Hashes of what decides a model's answers, whatever its name or file format. Guard and result
 * files write them as 16 hexadecimal digits. All but the first read every weight. */
uint64_t buckler_tokenizer_fingerprint(const buckler_tokenizer *tokenizer);
buckler_status buckler_victim_fingerprint(const buckler_victim *victim, uint64_t *out,
                                          buckler_error *err);
buckler_status buckler_mlm_fingerprint(const buckler_mlm *mlm, uint64_t *out, buckler_error *err);
buckler_status buckler_embedder_fingerprint(const buckler_embedder *embedder, uint64_t *out,
                                            buckler_error *err);

/* ---- Detecting ---- */

typedef struct buckler_detector buckler_detector;

/* docs/detection.md describes each. */
typedef struct {
    const char *name, *summary;
    bool needs_mlm;
    bool probes_words;      /* it takes a mask rate */
    bool needs_training;    /* it learns from the victim's training set */
    bool takes_attacks;     /* it learns from attacks, if there are any */
    bool needs_attacks;     /* its score is a classifier's chance that the text is clean */
    bool calibrates_itself; /* it learns from the texts that it is calibrated on */
} buckler_method;

/* NULL past the last. */
const buckler_method *buckler_method_at(size_t index);

/* The models' answers, kept for every detector that asks the same again. It holds no text.
 * Processes may share its file; with a NULL path it lasts until it is closed. */
typedef struct buckler_cache buckler_cache;

buckler_status buckler_cache_open(const char *path, buckler_cache **out, buckler_error *err);
void buckler_cache_close(buckler_cache *cache);

/* With neither a guard nor a threshold, the default models get the calibration that ships with the
 * library, and any others get no threshold. A guard supplies any of the first four that is 0. */
typedef struct {
    const char *method; /* default "fast" */
    size_t fills;       /* for each word; default 3 */
    double mask_rate;   /* the share of words to probe; default 1 */
    uint64_t seed;
    const char *guard; /* the path of a file that buckler_calibrate wrote for these models */
    bool has_threshold;
    double threshold;
    buckler_cache *cache;
} buckler_detector_options;

/* Finds what is wrong with them before any model is opened, and which method they choose. Opening a
 * detector checks them too. */
buckler_status buckler_detector_options_check(const buckler_detector_options *options,
                                              const buckler_method **method, buckler_error *err);

/* The models and the cache must outlive the detector. `mlm` may be NULL unless it is needed. */
buckler_status buckler_detector_open(buckler_victim *victim, buckler_mlm *mlm,
                                     const buckler_detector_options *options,
                                     buckler_detector **out, buckler_error *err);
void buckler_detector_close(buckler_detector *detector);

/* While no other thread uses the detector, as for buckler_detector_learn. NAN is none. */
void buckler_detector_set_threshold(buckler_detector *detector, double threshold);

/* The whole process's processor time during its calls so far, with what the cache spared them. */
double buckler_detector_seconds(const buckler_detector *detector);

/* What a result file needs to say where it came from. */
typedef struct {
    const char *method;
    const char *precision, *mlm_precision; /* of the probes and the fills, as in "fp32" */
    const char *isa;
    const char *victim_fingerprint;
    const char *mlm_fingerprint; /* "" without a masked LM, as is its precision */
    size_t fills;
    double mask_rate;
    bool has_threshold;
    double threshold;
    bool has_guard; /* the one that was named, or one that ships with the library */
} buckler_detector_info;

/* Lives as long as the detector. */
const buckler_detector_info *buckler_detector_describe(const buckler_detector *detector);

typedef struct {
    size_t start, end; /* bytes of the text */
} buckler_span;

/* Adversarial iff score < threshold. Undecided without a threshold, and in place of clean when most
 * of what the victim reads went unchecked. */
typedef enum { BUCKLER_UNDECIDED = -1, BUCKLER_CLEAN, BUCKLER_ADVERSARIAL } buckler_decision;

typedef struct {
    double score; /* from 0 to 1; low is suspicious; 1 when no word was checked */
    buckler_decision decision;
    int label;          /* the victim's own answer */
    int repaired_label; /* `label` if clean, the method's guess if not, -1 if undecided */
    bool truncated;     /* the victim read only part of the text */
    size_t checked_words, unchecked_words;
    buckler_span *suspects; /* the words that the method points to, in order */
    size_t suspect_count;
} buckler_verdict;

/* Fills verdicts[0..count), which the caller releases. */
buckler_status buckler_detect(buckler_detector *detector, const buckler_text *texts, size_t count,
                              buckler_verdict *verdicts, buckler_error *err);
void buckler_verdicts_release(buckler_verdict *verdicts, size_t count);

/* Checks the words of `texts` alone. A guard must be one for partners on that side. */
buckler_status buckler_detect_pairs(buckler_detector *detector, const buckler_text *texts,
                                    buckler_partners partners, size_t count,
                                    buckler_verdict *verdicts, buckler_error *err);
buckler_status buckler_detect_watched(buckler_detector *detector, const buckler_text *texts,
                                      buckler_partners partners, size_t count,
                                      const buckler_progress *progress, buckler_verdict *verdicts,
                                      buckler_error *err);

typedef struct {
    const buckler_text *texts;
    const int *labels; /* indexes of the classes; a masked LM needs none */
    size_t count;
} buckler_examples;

/* Either part may be empty, which leaves what the detector has learned from such a part before. */
typedef struct {
    buckler_examples training; /* the victim's own training set */
    const char *vectors;       /* for fgws: the path of word vectors, or NULL */

    const buckler_text *originals, *perturbed; /* attacks that fool the victim */
    buckler_partners original_partners, perturbed_partners;
    size_t attacks;
    const buckler_booster *booster; /* for the methods with trees: see buckler_xgboost */

    buckler_progress progress;
} buckler_lessons;

enum { BUCKLER_FEWEST_ATTACKS = 10 }; /* for a method that needs them */

/* A part that is learned drops any threshold, and one that fails changes nothing. A method that
 * needs attacks gets its authors' threshold of one half. */
buckler_status buckler_detector_learn(buckler_detector *detector, const buckler_lessons *lessons,
                                      buckler_error *err);

typedef struct {
    double threshold;
    double fpr;   /* the share of these texts that it flags: at most the rate asked for */
    size_t texts; /* those that had a word to check, and that the detector did not learn from */
} buckler_calibration;

/* Chooses the threshold that flags at most `fpr` of the clean `texts`. Unless `guard` is NULL, it
 * also writes a guard file there, atomically. A method that calibrates itself then first learns
 * from the texts, and the threshold is for a detector that is opened with that guard. */
buckler_status buckler_calibrate(buckler_detector *detector, const buckler_text *texts,
                                 size_t count, double fpr, const char *guard,
                                 const buckler_progress *progress, buckler_calibration *out,
                                 buckler_error *err);
buckler_status buckler_calibrate_pairs(buckler_detector *detector, const buckler_text *texts,
                                       buckler_partners partners, size_t count, double fpr,
                                       const char *guard, const buckler_progress *progress,
                                       buckler_calibration *out, buckler_error *err);

/* ---- Attacking texts ---- */

typedef struct {
    const char *name, *summary;
    bool needs_embedder, needs_mlm;
} buckler_recipe;

/* By its name, or by that of TextAttack's class. The first gives false past the last recipe. */
bool buckler_recipe_at(size_t index, buckler_recipe *out);
buckler_status buckler_recipe_find(const char *name, buckler_recipe *out, buckler_error *err);

typedef struct buckler_attacker buckler_attacker;

/* docs/attacks.md explains each. The handles must outlive the attacker. */
typedef struct {
    const char *recipe;
    const char *synonyms, *stop_words; /* paths of files that replace the recipe's own */
    buckler_embedder *embedder;        /* with any recipe, it gives the successes' similarity */
    buckler_mlm *mlm;

    bool has_target;
    int target;              /* the label to reach, in place of any wrong one */
    double min_confidence;   /* the least probability of that label */
    buckler_detector *guard; /* a success must also pass it; it needs a threshold */

    /* For "deepwordbug-original": see docs/deepwordbug.md. */
    const char *scorer, *transformer;
    size_t edit_budget;

    size_t query_budget; /* for each text */
    double time_budget;  /* seconds for each text */
    uint64_t seed;
    int threads;
} buckler_attack_options;

buckler_status buckler_attacker_open(buckler_victim *victim, const buckler_attack_options *options,
                                     buckler_attacker **out, buckler_error *err);
void buckler_attacker_close(buckler_attacker *attacker);

/* A sentence for each substitute that it uses for a part of the published recipe; NULL past the
 * last. It lives as long as the attacker. */
const char *buckler_attacker_departure(const buckler_attacker *attacker, size_t index);

/* A hash of its synonyms and its tagger; 0 for a recipe that has neither. */
uint64_t buckler_attacker_lexicon_fingerprint(const buckler_attacker *attacker);

enum { BUCKLER_NO_LABEL = -1 };

typedef struct {
    const buckler_text *texts;
    const int *labels; /* the true ones, or BUCKLER_NO_LABEL; NULL takes the victim's own answers */
    size_t count;
    uint64_t first_row; /* the place of texts[0] in the whole input, which seeds its attack */
    buckler_progress progress;
    buckler_partners partners; /* zeroed, unless the texts are sides of sentence pairs */
} buckler_attack_rows;

typedef enum {
    BUCKLER_ATTACK_SUCCESSFUL,
    BUCKLER_ATTACK_FAILED, /* the search ran out of words */
    BUCKLER_ATTACK_OUT_OF_QUERIES,
    BUCKLER_ATTACK_OUT_OF_TIME,
    BUCKLER_ATTACK_SKIPPED, /* there is nothing to do: the victim is wrong already */
    BUCKLER_ATTACK_NO_WORDS,
    BUCKLER_ATTACK_UNLABELLED,
    BUCKLER_ATTACK_TOO_LONG, /* over 512 KiB */
} buckler_attack_status;

typedef struct {
    size_t start, end;        /* bytes of the original */
    buckler_text replacement; /* a part of the perturbed text */
} buckler_edit;

typedef struct {
    buckler_attack_status status;
    buckler_text perturbed; /* after a failure, the last attempt */
    buckler_edit *edits;    /* in order */
    size_t edit_count;
    int true_label, original_label, perturbed_label; /* the last two are the victim's, in fp32 */
    float original_confidence, perturbed_confidence; /* their probabilities */
    float original_score, perturbed_score;           /* the goal's; NAN without a true label */
    float similarity;  /* the cosine of a success with its original, or NAN */
    float guard_score; /* of the perturbed text if it fools the victim, or NAN */
    size_t queries, guard_queries;
    size_t words, changed_words;
} buckler_attack_result;

/* Fills results[0..rows->count), which the caller releases. Short of a time budget, a result
 * depends on the options, its text, label and row, and on nothing else. */
buckler_status buckler_attack(const buckler_attacker *attacker, const buckler_attack_rows *rows,
                              buckler_attack_result *results, buckler_error *err);
void buckler_attack_results_release(buckler_attack_result *results, size_t count);

/* ---- Gradient attacks ---- */

/* It moves a table's numeric columns, or a text's embeddings: see docs/gradient-attacks.md. */
typedef struct {
    const char *recipe; /* "fgsm", "bim", "mim" or "pgd" */
    const char *norm;   /* "linf" or "l2" */
    double epsilon;     /* has no default */
    double step_size, momentum;
    size_t steps, restarts;
} buckler_gradient_attack;

/* Checks an attack, and writes out its defaults. Calls that take one do so for themselves. */
buckler_status buckler_gradient_attack_settle(buckler_gradient_attack *attack, buckler_error *err);

typedef struct {
    const buckler_gradient_attack *attacks; /* such as one for each epsilon */
    size_t attack_count;
    buckler_examples examples;
    bool cross_entropy_only; /* and not also the loss that the victim was trained with */
    uint64_t seed;
    buckler_progress progress;
    /* NULL, or another model of the same inputs and classes. The attack then follows its gradients
     * and its losses, and the victim only judges. */
    const buckler_victim *source;
} buckler_gradient_job;

typedef enum {
    BUCKLER_FATE_ROBUST,
    BUCKLER_FATE_FLAT, /* not fooled, but every gradient was zero, so that proves little */
    BUCKLER_FATE_FOOLED,
    BUCKLER_FATE_NOT_FINITE,    /* a logit or a gradient on the way was not */
    BUCKLER_FATE_MISCLASSIFIED, /* without any attack */
    BUCKLER_FATE_UNANSWERED,    /* a logit is not finite, without any attack */
} buckler_fate;

/* Fills fates[attack_count, examples.count]. Unless NULL, *second_loss gets the name of the loss
 * that was climbed as well as cross-entropy, or NULL. Each call reads the victim's weights anew. */
buckler_status buckler_attack_gradient(const buckler_victim *victim,
                                       const buckler_gradient_job *job,
                                       const buckler_options *options, buckler_fate *fates,
                                       const char **second_loss, buckler_error *err);

/* ---- Training ---- */

/* A figure without rows to measure it on is NAN. A masked LM's are over its masked tokens. */
typedef struct {
    size_t epoch; /* from 1 */
    double loss, validation_loss, validation_accuracy, test_accuracy, samples_per_second;
    double validation_robust_accuracy; /* under the run's attack, if it has one */
    /* Training rows under an attack on texts; the last two are among the first. */
    size_t attacked, attacks_succeeded, attacks_out_of_queries;
    bool stuck; /* it did no better than chance */
    bool kept;  /* it was the best so far, and was saved */
} buckler_epoch;

/* Here zero means zero: start from buckler_training_defaults. docs/training.md explains each. */
typedef struct {
    const char *model;  /* the model to start from, or an untrained one, such as "charcnn" */
    const char *output; /* a folder: a new one, or that of the same run, to resume it */
    bool masked_lm;
    buckler_examples training, test;
    const char *const *class_names;
    size_t classes;
    /* With these names, each text is a row of a table: its cells, with tabs between them. */
    const char *const *columns;
    size_t column_count;
    const char *label_column; /* that table's, if any: it is stored, for later files */
    const char *vectors;      /* a GloVe file, which a new word model's embeddings start from */

    const char *loss; /* "ce", "center", "marginal" or "marg-contr" */
    double margin, center_weight;
    buckler_gradient_attack adversarial; /* with a recipe, it attacks half of each batch */
    /* Or, with a recipe, this attacks texts: see docs/adversarial-training.md. It takes the run's
     * seed and threads, and no target, guard or time budget. */
    buckler_attack_options text_attack;
    double attack_share;   /* of each batch */
    double clean_epochs;   /* before the first attack; NAN is a quarter of the epochs */
    const char *optimizer; /* "sgd", "adam" or "adamw" */
    const char *schedule;  /* "constant", "linear" or "cosine" */
    double learning_rate, warmup, weight_decay, clip;
    size_t epochs, patience;
    size_t batch_size; /* but here 0 is the model's own, or less where the rows are few */
    double validation;
    uint64_t seed;
    double save_seconds;

    buckler_progress progress; /* cancelling saves the run's state */
    void (*on_epoch)(void *context, const buckler_epoch *epoch); /* gets progress.context */
    /* Likewise, before the first step, for each buckler_attacker_departure of text_attack. */
    void (*on_departure)(void *context, const char *sentence);
} buckler_training;

/* All zero, which buckler_train refuses, if memory runs out. */
buckler_training buckler_training_defaults(const char *model, bool masked_lm);

/* Leaves the best epoch's model in job->output, for buckler_victim_open or buckler_mlm_open. */
buckler_status buckler_train(const buckler_training *job, const buckler_options *options,
                             buckler_error *err);

/* The processes, or threads, that train one model together: see docs/clusters.md. */
typedef struct {
    size_t rank, size; /* this one, from 0, and how many there are */
    /* Sends to one rank while it receives from another, as MPI_Sendrecv does, and keeps the order.
     * A size is at most 1 MiB, and 0 means no message. It runs on the thread that called. It
     * returns false to fail the call, and must once another rank's call has failed. */
    bool (*swap)(void *context, size_t to, const void *sent, size_t sent_size, size_t from,
                 void *received, size_t received_size);
    void *context;
} buckler_team;

/* Every rank calls it with the same job, and learns from a part of each batch. The results are
 * buckler_train's, within rounding. Only rank 0 uses job->output. Any rank may cancel them all. */
buckler_status buckler_train_together(const buckler_training *job, const buckler_team *ranks,
                                      const buckler_options *options, buckler_error *err);

#ifdef __cplusplus
}
#endif

#endif
