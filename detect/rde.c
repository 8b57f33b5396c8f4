/* RDE (Yoo et al., 2022): an attacked text gets its label from features that lie far from those of
 * that label's training texts. */
#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

#include "base/numbers.h"
#include "detect/evidence.h"
#include "detect/insides.h"
#include "detect/rde_density.h"
#include "io/binary.h"

enum {
    FORMAT = 1,
    MOST_POINTS = 2000,       /* of the training set, in equal shares for the classes */
    POINTS_PER_COMPONENT = 5, /* that each class needs, for a robust covariance */
    LEAST_CLASS_POINTS = 2 * POINTS_PER_COMPONENT,
};

/* The notes are this, the weights, the Gaussians and the landmarks: little-endian, like weights. */
typedef struct {
    uint32_t format, classes;
    uint32_t width, points, components, unused;
} notes_header;

typedef struct {
    kernel_pca pca;
    const double *gaussians; /* one for each class */
    uint64_t hash;           /* of the notes */
} density;

/* ---- Features ---- */

typedef struct {
    const detector *d;
    tensor features, logits;
} reading;

static void read_some(pass *p, void *context, example_list some, size_t first_text)
{
    const reading *r = context;
    const trainable *m = r->d->opened;
    const outcome o = m->forward(p, m->model, some.items, some.count, nullptr, nullptr);
    const tensor x = !p->failed && m->body_output ? m->body_output(&o) : o.features;
    if (!require_finite(p, o.logits, "logits") || !require_finite(p, x, "features"))
        return;
    tensor_copy_out(p, x, tensor_row(r->features, first_text));
    tensor_copy_out(p, o.logits, tensor_row(r->logits, first_text));
}

/* Into q->memory. */
static bool read_features(inquiry *q, text_list texts, reading *r, error *err)
{
    const size_t width = q->d->opened->feature_width, outputs = q->d->opened->outputs;
    float *features = arena_alloc(&q->memory, texts.count, width * sizeof *features, err);
    float *logits = arena_alloc(&q->memory, texts.count, outputs * sizeof *logits, err);
    *r = (reading){q->d, {features, texts.count, width}, {logits, texts.count, outputs}};
    return features && logits && in_passes(q->d->opened, texts, read_some, r, err);
}

/* ---- Studying ---- */

/* Training texts, class by class: those of class c are [starts[c], starts[c + 1]). */
typedef struct {
    const char *const *names;
    size_t classes;
    str *texts;
    size_t *starts;
} sample;

static bool draw_class(sample *s, labelled_texts training, size_t class, rng random, error *err)
{
    size_t left = 0;
    for (size_t i = 0; i < training.count; i++)
        left += training.labels[i] == (int)class;
    if (left < LEAST_CLASS_POINTS)
        return FAIL(err, ERROR_INPUT,
                    "RDE needs at least %d training texts of each class, and \"%s\" has %zu",
                    LEAST_CLASS_POINTS, s->names[class], left);
    size_t next = s->starts[class];
    const size_t end = s->starts[class + 1] = next + min_size(left, MOST_POINTS / s->classes);
    for (size_t i = 0; next < end; i++)
        if (training.labels[i] == (int)class && rng_below(&random, left--) < end - next)
            s->texts[next++] = training.texts[i];
    return true;
}

static bool draw_sample(inquiry *q, labelled_texts training, sample *s, error *err)
{
    s->names = victim_label_names(q->d->victim, &s->classes);
    if (s->classes > MOST_POINTS / LEAST_CLASS_POINTS)
        return FAIL(err, ERROR_UNSUPPORTED, "RDE takes at most %d classes, and the victim has %zu",
                    MOST_POINTS / LEAST_CLASS_POINTS, s->classes);
    if (!training.labels)
        return FAIL(err, ERROR_INPUT, "RDE needs the labels of the training texts");
    bool ok = (s->texts = arena_alloc(&q->memory, MOST_POINTS, sizeof *s->texts, err)) &&
              (s->starts = arena_zalloc(&q->memory, s->classes + 1, sizeof *s->starts, err));
    for (size_t c = 0; ok && c < s->classes; c++)
        ok = draw_class(s, training, c, rng_stream(q->d->seed, c), err);
    return ok;
}

static bool tell_features(inquiry *q, const void *, text_list texts, str *evidence, error *err)
{
    reading r;
    if (!read_features(q, texts, &r, err))
        return false;
    for (size_t i = 0; i < texts.count; i++)
        evidence[i] =
            (str){(const char *)tensor_row(r.features, i), r.features.columns * sizeof(float)};
    return true;
}

static bool fit_pca(inquiry *q, const sample *s, kernel_pca *k, error *err)
{
    const size_t width = q->d->opened->feature_width, points = s->starts[s->classes];
    float *landmarks = arena_alloc(&q->memory, points, width * sizeof *landmarks, err);
    str *evidence = arena_alloc(&q->memory, points, sizeof *evidence, err);
    if (!landmarks || !evidence ||
        !gather(q, question("features 1 %" PRIx64, q->d->victim_hash), tell_features, nullptr,
                (text_list){s->texts, nullptr, points}, evidence, err))
        return false;
    for (size_t i = 0; i < points; i++) {
        if (!check_evidence(evidence[i], width * sizeof *landmarks, err))
            return false;
        memcpy(landmarks + i * width, evidence[i].data, evidence[i].size);
    }

    *k = (kernel_pca){width, points, MOST_COMPONENTS, .landmarks = landmarks};
    for (size_t c = 0; c < s->classes; c++)
        k->components =
            min_size(k->components, (s->starts[c + 1] - s->starts[c]) / POINTS_PER_COMPONENT);
    return kernel_pca_fit(k, &q->memory, err) &&
           (k->components > 0 ||
            FAIL(err, ERROR_INPUT, "RDE needs training texts that the victim can tell apart"));
}

/* Each class's, end to end, in q->memory; nullptr on failure. */
static const double *fit_gaussians(inquiry *q, const sample *s, const kernel_pca *k, error *err)
{
    const size_t size = k->components, each = gaussian_doubles(size);
    double *projected = arena_alloc(&q->memory, k->points, size * sizeof *projected, err);
    double *gaussians = arena_alloc(&q->memory, s->classes, each * sizeof *gaussians, err);
    if (!projected || !gaussians)
        return nullptr;
#pragma omp parallel for num_threads(q->d->runtime->threads)
    for (size_t i = 0; i < k->points; i++)
        kernel_pca_project(k, k->landmarks + i * k->width, projected + i * size);

    rng random = rng_stream(q->d->seed, s->classes);
    bool ok = true;
    for (size_t c = 0; ok && c < s->classes; c++)
        ok = carry_on(err) && (gaussian_fit_robustly(projected + s->starts[c] * size,
                                                     s->starts[c + 1] - s->starts[c], size, &random,
                                                     gaussians + c * each, err) ||
                               FAIL_AT(err, "class \"%s\"", s->names[c]));
    return ok ? gaussians : nullptr;
}

/* The bytes of each part of the notes that follows the header. */
typedef struct {
    size_t weights, gaussians, landmarks;
} part_sizes;

static part_sizes sizes_of(const kernel_pca *k, size_t classes)
{
    return (part_sizes){k->points * k->components * sizeof(double),
                        classes * gaussian_doubles(k->components) * sizeof(double),
                        k->points * k->width * sizeof(float)};
}

static bool write_notes(const kernel_pca *k, const double *gaussians, size_t classes, buffer *notes,
                        error *err)
{
    const notes_header header = {FORMAT, classes, k->width, k->points, k->components, 0};
    const part_sizes sizes = sizes_of(k, classes);
    return buffer_append(notes, (str){(const char *)&header, sizeof header}, err) &&
           buffer_append(notes, (str){(const char *)k->weights, sizes.weights}, err) &&
           buffer_append(notes, (str){(const char *)gaussians, sizes.gaussians}, err) &&
           buffer_append(notes, (str){(const char *)k->landmarks, sizes.landmarks}, err);
}

static bool study(const detector *d, const syllabus *given, buffer *notes, error *err)
{
    inquiry q = {.d = d};
    sample s;
    kernel_pca k;
    const double *gaussians;
    const bool ok = draw_sample(&q, given->training, &s, err) && fit_pca(&q, &s, &k, err) &&
                    (gaussians = fit_gaussians(&q, &s, &k, err)) &&
                    write_notes(&k, gaussians, s.classes, notes, err);
    arena_free(&q.memory);
    return ok;
}

/* ---- Reading notes ---- */

static bool check_number(const char *what, size_t found, size_t least, size_t most, error *err)
{
    if (found >= least && found <= most)
        return true;
    if (least == most)
        return FAIL(err, ERROR_FORMAT, "their %s is %zu, expected %zu", what, found, least);
    return FAIL(err, ERROR_FORMAT, "their %s is %zu, expected %zu to %zu", what, found, least,
                most);
}

static bool are_usable(const density *y, size_t classes)
{
    const kernel_pca *k = &y->pca;
    const size_t size = k->components, each = gaussian_doubles(size);
    bool usable = true;
    for (size_t i = 0; i < k->points * size; i++)
        usable &= isfinite(k->weights[i]) != 0;
    for (size_t i = 0; i < k->points * k->width; i++)
        usable &= isfinite(k->landmarks[i]) != 0;
    for (const double *g = y->gaussians; g < y->gaussians + classes * each; g += each) {
        for (size_t i = 0; i < each; i++)
            usable &= isfinite(g[i]) != 0;
        for (size_t i = 0; i < size; i++)
            usable &= g[size + i * size + i] > 0;
    }
    return usable;
}

static bool read_notes(const detector *d, density *y, error *err)
{
    const size_t width = d->opened->feature_width;
    const size_t classes = victim_label_count(d->victim);
    str rest = d->notes, head;
    if (!take_bytes(&rest, sizeof(notes_header), &head, err))
        return false;
    const notes_header *h = (const notes_header *)head.data;
    if (!check_number("format", h->format, FORMAT, FORMAT, err) ||
        !check_number("count of classes", h->classes, classes, classes, err) ||
        !check_number("count of features", h->width, width, width, err) ||
        !check_number("count of texts", h->points, 1, MOST_POINTS, err) ||
        !check_number("count of components", h->components, 1, MOST_COMPONENTS, err))
        return false;

    y->pca = (kernel_pca){width, h->points, .components = h->components};
    const part_sizes sizes = sizes_of(&y->pca, classes);
    const size_t total = sizeof *h + sizes.weights + sizes.gaussians + sizes.landmarks;
    if (!check_number("size", d->notes.size, total, total, err))
        return false;
    y->pca.weights = (const double *)rest.data;
    y->gaussians = (const double *)(rest.data + sizes.weights);
    y->pca.landmarks = (const float *)(rest.data + sizes.weights + sizes.gaussians);
    y->hash = XXH3_64bits(d->notes.data, d->notes.size);
    return are_usable(y, classes) ||
           FAIL(err, ERROR_FORMAT, "a number is not finite, or a variance is not positive");
}

static bool recite(detector *d, error *err)
{
    if (!(d->knowing = calloc(1, sizeof(density))))
        return FAIL_MEMORY(err);
    return read_notes(d, d->knowing, err) || FAIL_AT(err, "the notes of RDE");
}

/* ---- Detection ---- */

/* A typical text's squared distance is the number of components, and it scores a half. */
static double score_of(const density *y, const float *features, int label)
{
    const size_t size = y->pca.components;
    double projected[MOST_COMPONENTS];
    kernel_pca_project(&y->pca, features, projected);
    const double distance =
        gaussian_distance(y->gaussians + (size_t)label * gaussian_doubles(size), size, projected);
    return isfinite(distance) ? (double)size / ((double)size + distance) : 0;
}

static bool tell_scores(inquiry *q, const void *context, text_list texts, str *evidence, error *err)
{
    double *scores = arena_alloc(&q->memory, texts.count, sizeof *scores, err);
    reading r;
    if (!scores || !read_features(q, texts, &r, err))
        return false;
#pragma omp parallel for num_threads(q->d->runtime->threads)
    for (size_t i = 0; i < texts.count; i++)
        scores[i] = score_of(context, tensor_row(r.features, i),
                             victim_label(r.d->victim, tensor_row(r.logits, i)));
    return join_evidence(q, scores, sizeof *scores, r.logits, evidence, err);
}

static bool examine_rde(inquiry *q, text_list texts, finding *findings, error *err)
{
    const density *y = q->d->knowing;
    const uint64_t asked = question("rde 2 %" PRIx64 " %" PRIx64, q->d->victim_hash, y->hash);
    const str *evidence =
        gather_insides(q, asked, tell_scores, y, sizeof(double), texts, findings, err);
    for (size_t i = 0; evidence && i < texts.count; i++)
        findings[i].score = *(const double *)evidence[i].data;
    return evidence;
}

const method rde_method = {
    .needs = NEEDS_LOGITS | NEEDS_INSIDES,
    .examine = examine_rde,
    .study = study,
    .recite = recite,
    .forget = free,
};
