/* Convolutions of three widths, with ReLU. A word's projection holds what it adds to a window at
 * each tap, so a window is a sum of rows; and only a filter's highest window has a gradient. */
#include <math.h>
#include <omp.h>

#include "base/numbers.h"
#include "models/words/network.h"

enum { CONVOLUTIONS = 3, LEAST_TAPS = 3, ALL_TAPS = 3 + 4 + 5, NO_PLACE = -1 };

static size_t taps_of(size_t convolution)
{
    return LEAST_TAPS + convolution;
}

/* Where a convolution's bands start in a projection. */
static size_t offset_of(const word_net *net, size_t convolution)
{
    size_t bands = 0;
    while (convolution-- > 0)
        bands += taps_of(convolution);
    return bands * net->band;
}

static bool bind_cnn(word_net *net, binder b)
{
    for (size_t c = 0; c < CONVOLUTIONS; c++) {
        word_map *m = &net->maps[c];
        const size_t units = net->shape.units, inputs = taps_of(c) * net->shape.width;
        const char *name = arena_format(b.memory, b.err, "encoder.convs1.%zu", c);
        b.deviation = 1 / sqrt(3. * (double)inputs);
        if (!name ||
            !bind_values(&b, name, "weight", units, inputs, &m->input.values, &m->input.gradient) ||
            !bind_vector(&b, name, "bias", units, &m->input_bias.values, &m->input_bias.gradient))
            return false;
    }
    return true;
}

/* The bias goes with the first tap. */
static void arrange_cnn(word_net *net)
{
    const size_t units = net->shape.units, width = net->shape.width;
    for (size_t c = 0; c < CONVOLUTIONS; c++) {
        const size_t offset = offset_of(net, c);
        const float *from = net->maps[c].input.values;
        for (size_t filter = 0; filter < units; filter++)
            for (size_t k = 0; k < taps_of(c); k++, from += width)
                memcpy(tensor_row(net->projection, offset + k * net->band + filter), from,
                       width * sizeof *from);
        memcpy(net->projection_bias + offset, net->maps[c].input_bias.values, units * sizeof *from);
    }
}

/* How many words at the start of a text, and at its end. */
typedef struct {
    size_t head, tail;
} text_ends;

typedef struct {
    const kernel_set *kernels;
    const word_net *net;
    packing texts;
    const float **words; /* each position's projection */
    text_ends *shared;   /* by each text and the one before it */
    tensor peaks;        /* [texts, convolutions x band] */
    int32_t *places;     /* likewise: which window each peak is; nullptr unless recording */
} scan;

/* Raises a text's peaks by the windows that lie within its ends `wanted`, but not within `done`. */
static void raise_peaks(const scan *s, size_t text, text_ends done, text_ends wanted)
{
    const size_t start = s->texts.starts[text], size = s->texts.starts[text + 1] - start;
    for (size_t c = 0; c < CONVOLUTIONS; c++) {
        const size_t band = s->net->band, at = text * s->peaks.columns + c * band;
        const size_t overhang = taps_of(c) - 1, end = size - max_size(done.tail, overhang);
        const size_t head_end = min_size(max_size(wanted.head, overhang) - overhang, end);
        const size_t spans[][2] = {{max_size(done.head, overhang) - overhang, head_end},
                                   {max_size(size - wanted.tail, head_end), end}};
        for (size_t i = 0; i < COUNT_OF(spans); i++)
            s->kernels->window_peaks(&(window_run){s->words + start, offset_of(s->net, c), band,
                                                   taps_of(c), spans[i][0], spans[i][1]},
                                     s->peaks.data + at, s->places ? s->places + at : nullptr);
    }
}

/* The first text's peaks hold the windows within the ends `done`, which all these texts share. They
 * gain those within the ends that are still shared, and are then handed to each half. So edits of
 * one text, in the order of their places, cost little more than the windows that they change. */
static void scan_texts(const scan *s, size_t first, size_t end, text_ends done)
{
    const size_t size = s->texts.starts[first + 1] - s->texts.starts[first];
    text_ends shared = {size, size};
    for (size_t i = first + 1; i < end; i++)
        shared = (text_ends){min_size(shared.head, s->shared[i].head),
                             min_size(shared.tail, s->shared[i].tail)};
    raise_peaks(s, first, done, shared);
    const size_t middle = (first + end) / 2;
    if (middle == first)
        return;
    memcpy(tensor_row(s->peaks, middle), tensor_row(s->peaks, first),
           s->peaks.columns * sizeof(float));
    scan_texts(s, first, middle, shared);
    scan_texts(s, middle, end, shared);
}

static text_ends shared_with_previous(const word_batch *b, size_t text)
{
    const size_t *starts = b->texts.starts, *previous = b->rows + starts[text - 1],
                 *own = b->rows + starts[text], *end = b->rows + starts[text + 1];
    const size_t most = min_size((size_t)(own - previous), (size_t)(end - own));
    text_ends shared = {};
    while (shared.head < most && previous[shared.head] == own[shared.head])
        shared.head++;
    while (shared.tail < most && *(own - 1 - shared.tail) == *(end - 1 - shared.tail))
        shared.tail++;
    return shared;
}

/* Peaks that start at zero are the ReLU. Going backward, each text needs places of its own. */
static const void *forward_cnn(pass *p, const word_net *net, const word_batch *b, tensor features)
{
    const size_t count = b->texts.count, units = net->shape.units, size = CONVOLUTIONS * net->band;
    const scan s = {
        .kernels = p->kernels,
        .net = net,
        .texts = b->texts,
        .words = pass_alloc(p, b->texts.starts[count], sizeof *s.words),
        .shared = pass_alloc(p, count, sizeof *s.shared),
        .peaks = tensor_zeros(p, count, size),
        .places = p->recording ? pass_alloc(p, count * size, sizeof *s.places) : nullptr,
    };
    if (p->failed)
        return nullptr;
    for (size_t at = 0; at < b->texts.starts[count]; at++)
        s.words[at] = b->projections[b->rows[at]];
    for (size_t i = 1; i < count; i++)
        s.shared[i] = shared_with_previous(b, i);
    if (s.places)
        memset(s.places, NO_PLACE, count * size * sizeof *s.places);

    const size_t together = s.places ? 1 : divide_up(count, (size_t)p->threads);
#pragma omp parallel for schedule(dynamic) num_threads(p->threads)
    for (size_t first = 0; first < count; first += together)
        scan_texts(&s, first, min_size(first + together, count), (text_ends){});
    for (size_t i = 0; i < count * CONVOLUTIONS; i++)
        memcpy(features.data + i * units, s.peaks.data + i * net->band, units * sizeof(float));
    return s.places;
}

/* The windows that have a gradient, filter by filter. */
typedef struct {
    size_t *starts;      /* for each filter of each convolution, and after the last */
    const size_t **rows; /* of each window's words */
    float *gradients;
} winners;

static winners find_winners(pass *p, const word_net *net, const word_batch *b,
                            const int32_t *places, tensor d)
{
    const winners w = {pass_alloc(p, d.columns + 1, sizeof *w.starts),
                       pass_alloc(p, d.rows * d.columns + 1, sizeof *w.rows),
                       pass_alloc(p, d.rows * d.columns + 1, sizeof *w.gradients)};
    if (p->failed)
        return w;
    size_t count = w.starts[0] = 0;
    for (size_t filter = 0; filter < d.columns; w.starts[++filter] = count) {
        const int32_t *place = places + banded(net, filter);
        for (size_t i = 0; i < d.rows; i++, place += CONVOLUTIONS * net->band) {
            w.rows[count] = b->rows + b->texts.starts[i] + (*place == NO_PLACE ? 0 : *place);
            w.gradients[count] = tensor_row(d, i)[filter];
            count += (*place != NO_PLACE) & (w.gradients[count] != 0);
        }
    }
    return w;
}

/* A filter's tap gains the words that stood under it. */
static void learn(pass *p, const word_net *net, const word_batch *b, const winners *w)
{
    const size_t units = net->shape.units, width = net->shape.width, room = b->texts.count + 1;
    const float **all_terms = pass_alloc(p, (size_t)p->threads * room, sizeof *all_terms);
    const tensor all_factors = tensor_new(p, (size_t)p->threads, room);
    if (p->failed)
        return;
#pragma omp parallel for schedule(dynamic, 16) num_threads(p->threads)
    for (size_t filter = 0; filter < CONVOLUTIONS * units; filter++) {
        const word_map *m = &net->maps[filter / units];
        const size_t taps = taps_of(filter / units), thread = (size_t)omp_get_thread_num();
        const size_t first = w->starts[filter], count = w->starts[filter + 1] - first;
        const float **terms = all_terms + thread * room;
        float *factors = tensor_row(all_factors, thread);
        for (size_t i = 0; i < count; i++)
            m->input_bias.gradient[filter % units] += factors[i] = w->gradients[first + i];
        factors[count] = 1;
        for (size_t k = 0; k < taps; k++) {
            float *gradient = m->input.gradient + (filter % units * taps + k) * width;
            for (size_t i = 0; i < count; i++)
                terms[i] = tensor_row(b->embeddings, w->rows[first + i][k]);
            terms[count] = gradient;
            p->kernels->mix(terms, factors, count + 1, width, gradient);
        }
    }
}

/* A word gains the taps that stood over it. A counting sort gathers them. */
static tensor embedding_gradients(pass *p, const word_net *net, const word_batch *b,
                                  const winners *w)
{
    const size_t units = net->shape.units, filters = CONVOLUTIONS * units;
    const tensor dx = tensor_new(p, b->row_count, net->shape.width);
    size_t *ends = pass_alloc(p, dx.rows + 1, sizeof *ends);
    const float **terms = pass_alloc(p, w->starts[filters], WINDOW_MAX_TAPS * sizeof *terms);
    float *factors = pass_alloc(p, w->starts[filters], WINDOW_MAX_TAPS * sizeof *factors);
    if (p->failed)
        return dx;
    memset(ends, 0, (dx.rows + 1) * sizeof *ends);
    for (size_t c = 0; c < CONVOLUTIONS; c++)
        for (size_t i = w->starts[c * units]; i < w->starts[(c + 1) * units]; i++)
            for (size_t k = 0; k < taps_of(c); k++)
                ends[w->rows[i][k] + 1]++;
    for (size_t row = 0; row < dx.rows; row++)
        ends[row + 1] += ends[row];
    for (size_t filter = 0; filter < filters; filter++) {
        const size_t taps = taps_of(filter / units);
        const float *own =
            net->maps[filter / units].input.values + filter % units * taps * dx.columns;
        for (size_t i = w->starts[filter]; i < w->starts[filter + 1]; i++) {
            for (size_t k = 0; k < taps; k++) {
                const size_t at = ends[w->rows[i][k]]++;
                terms[at] = own + k * dx.columns;
                factors[at] = w->gradients[i];
            }
        }
    }
#pragma omp parallel for schedule(dynamic, 16) num_threads(p->threads)
    for (size_t row = 0; row < dx.rows; row++) {
        const size_t first = row > 0 ? ends[row - 1] : 0;
        p->kernels->mix(terms + first, factors + first, ends[row] - first, dx.columns,
                        tensor_row(dx, row));
    }
    return dx;
}

static tensor backward_cnn(pass *p, const word_net *net, const word_batch *b, const void *places,
                           tensor d_features)
{
    const winners w = find_winners(p, net, b, places, d_features);
    if (p->failed)
        return (tensor){};
    if (p->learning)
        learn(p, net, b, &w);
    return embedding_gradients(p, net, b, &w);
}

const word_encoder word_cnn = {
    .model_type = "wordcnn",
    .title = "complete word-CNN",
    .maps = CONVOLUTIONS,
    .bands = ALL_TAPS,
    .padding_needed = WINDOW_MAX_TAPS,
    .bind = bind_cnn,
    .arrange = arrange_cnn,
    .forward = forward_cnn,
    .backward = backward_cnn,
};
