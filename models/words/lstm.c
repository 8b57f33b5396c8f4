/* One bidirectional LSTM layer. Texts that begin alike share their forward states, and texts that
 * end alike their backward states, so each direction walks a trie, level by level. */
#include <math.h>

#include "base/numbers.h"
#include "kernels/transpose.h"
#include "models/words/network.h"
#include "nn/multiply.h"
#include "nn/windows.h"

enum { FORWARDS, BACKWARDS, DIRECTIONS };

static bool bind_direction(const word_net *net, word_map *m, const char *ending, const binder *b)
{
    const size_t units = net->shape.units, room = LSTM_GATES * net->band * net->band;
    const struct {
        const char *stem;
        size_t columns;
        weights *to;
    } parts[] = {{"weight_ih", net->shape.width, &m->input},
                 {"weight_hh", units, &m->recurrent},
                 {"bias_ih", 0, &m->input_bias},
                 {"bias_hh", 0, &m->recurrent_bias}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *name = arena_format(b->memory, b->err, "%s_l0%s", parts[i].stem, ending);
        if (!name || !bind_values(b, "encoder", name, LSTM_GATES * units, parts[i].columns,
                                  &parts[i].to->values, &parts[i].to->gradient))
            return false;
    }
    return (m->by_unit = arena_zalloc(b->memory, room, sizeof(float), b->err)) &&
           (m->by_gate = arena_zalloc(b->memory, room, sizeof(float), b->err));
}

static bool bind_lstm(word_net *net, binder b)
{
    b.deviation = 1 / sqrt(3. * (double)net->shape.units);
    return bind_direction(net, &net->maps[FORWARDS], "", &b) &&
           bind_direction(net, &net->maps[BACKWARDS], "_reverse", &b);
}

static void arrange_lstm(word_net *net)
{
    const size_t units = net->shape.units, width = net->shape.width, gates = LSTM_GATES * net->band;
    for (size_t d = 0; d < DIRECTIONS; d++) {
        const word_map *m = &net->maps[d];
        for (size_t row = 0; row < LSTM_GATES * units; row++) {
            const size_t at = banded(net, row);
            memcpy(tensor_row(net->projection, d * gates + at), m->input.values + row * width,
                   width * sizeof(float));
            net->projection_bias[d * gates + at] =
                m->input_bias.values[row] + m->recurrent_bias.values[row];
            memcpy(m->by_gate + at * net->band, m->recurrent.values + row * units,
                   units * sizeof(float));
        }
        transpose(m->by_gate, gates, net->band, net->band, m->by_unit, gates);
    }
}

/* Node 0 is the empty text. Every other node follows its parent by one word, and by one level. */
typedef struct {
    size_t *parents, *rows; /* for each node */
    size_t *levels;         /* level l, from 0, is the nodes [levels[l], levels[l + 1]) */
    size_t depth, nodes;
    size_t *ends; /* each text's last node */
} trie;

static size_t text_size(const word_batch *b, size_t text)
{
    return b->texts.starts[text + 1] - b->texts.starts[text];
}

/* `pairs` has room for each text's last node and next row. */
static void add_level(pass *p, const word_batch *b, size_t direction, size_t *pairs, trie *t)
{
    const size_t *starts = b->texts.starts, level = t->depth++;
    size_t going = 0;
    for (size_t i = 0; i < b->texts.count; i++) {
        if (level < text_size(b, i)) {
            pairs[2 * going] = t->ends[i];
            pairs[2 * going++ + 1] =
                b->rows[direction == FORWARDS ? starts[i] + level : starts[i + 1] - 1 - level];
        }
    }
    const arena_mark mark = arena_here(&p->scratch);
    const windows next = find_windows(p, (row_grid){pairs, going, 2}, 2, 2);
    if (p->failed)
        return;
    for (size_t i = 0, place = 0; i < b->texts.count; i++)
        if (level < text_size(b, i))
            t->ends[i] = t->nodes + next.places.rows[place++];
    for (size_t i = 0; i < next.distinct; i++, t->nodes++) {
        t->parents[t->nodes] = next.members[2 * i];
        t->rows[t->nodes] = next.members[2 * i + 1];
    }
    t->levels[t->depth] = t->nodes;
    arena_rewind(&p->scratch, mark);
}

static trie trie_of(pass *p, const word_batch *b, size_t direction)
{
    const size_t count = b->texts.count, most = 1 + b->texts.starts[count];
    size_t longest = 0;
    for (size_t i = 0; i < count; i++)
        longest = max_size(longest, text_size(b, i));
    trie t = {.parents = pass_alloc(p, most, sizeof(size_t)),
              .rows = pass_alloc(p, most, sizeof(size_t)),
              .levels = pass_alloc(p, longest + 1, sizeof(size_t)),
              .nodes = 1,
              .ends = pass_alloc(p, count, sizeof(size_t))};
    size_t *pairs = pass_alloc(p, 2 * count, sizeof *pairs);
    if (p->failed)
        return t;
    memset(t.ends, 0, count * sizeof *t.ends);
    t.levels[0] = t.nodes;
    while (!p->failed && t.depth < longest)
        add_level(p, b, direction, pairs, &t);
    return t;
}

/* A state for each node. Unless they are all kept, their rows go round: two levels fit at once. */
typedef struct {
    tensor rows;
    size_t mask;
} state_ring;

static state_ring ring_for(pass *p, size_t band, const word_batch *b, size_t kept_nodes)
{
    size_t rows = 2;
    while (rows < 2 * b->texts.count)
        rows *= 2;
    return (state_ring){tensor_new(p, kept_nodes ? kept_nodes : rows, STATE_BANDS * band),
                        kept_nodes ? SIZE_MAX : rows - 1};
}

static float *state_of(state_ring ring, size_t node)
{
    return tensor_row(ring.rows, node & ring.mask);
}

static void clear_states(state_ring ring, size_t first, size_t end)
{
    for (size_t node = first; node < end; node++)
        memset(state_of(ring, node), 0, ring.rows.columns * sizeof(float));
}

/* One direction over one batch. */
typedef struct {
    size_t direction;
    lstm_layer layer;
    trie trie;
    state_ring states;
    tensor gates;     /* for each node but the first; its rows go round as the states' do */
    lstm_step *steps; /* room for a level */
} walk;

static size_t list_steps(const walk *w, const word_batch *b, size_t level)
{
    const trie *t = &w->trie;
    lstm_step *step = w->steps;
    for (size_t node = t->levels[level]; node < t->levels[level + 1]; node++)
        *step++ = (lstm_step){b->projections[t->rows[node]] + w->direction * w->gates.columns,
                              state_of(w->states, t->parents[node]), state_of(w->states, node),
                              tensor_row(w->gates, (node - 1) & w->states.mask)};
    return (size_t)(step - w->steps);
}

/* A text without words has zeros. */
static void walk_forward(const kernel_set *kernels, const walk *w, const word_batch *b,
                         tensor features)
{
    const size_t units = w->layer.units, peak = STATE_PEAK * w->layer.band;
    clear_states(w->states, 0, 1);
    for (size_t size = 0; size <= w->trie.depth; size++) {
        if (size > 0)
            kernels->lstm(&w->layer, w->steps, list_steps(w, b, size - 1));
        for (size_t i = 0; i < b->texts.count; i++)
            if (text_size(b, i) == size)
                memcpy(tensor_row(features, i) + w->direction * units,
                       state_of(w->states, w->trie.ends[i]) + peak, units * sizeof(float));
        for (size_t j = 0; size == 0 && j < w->layer.band; j++)
            state_of(w->states, 0)[peak + j] = -INFINITY;
    }
}

static const void *forward_lstm(pass *p, const word_net *net, const word_batch *b, tensor features)
{
    walk *walks = pass_alloc(p, DIRECTIONS, sizeof *walks);
    for (size_t d = 0; !p->failed && d < DIRECTIONS; d++) {
        const trie t = trie_of(p, b, d);
        const state_ring states = ring_for(p, net->band, b, p->recording ? t.nodes : 0);
        walks[d] = (walk){
            .direction = d,
            .layer = {net->maps[d].by_unit, net->maps[d].by_gate, net->shape.units, net->band},
            .trie = t,
            .states = states,
            .gates = tensor_new(p, states.rows.rows, LSTM_GATES * net->band),
            .steps = pass_alloc(p, b->texts.count, sizeof(lstm_step)),
        };
    }
    if (p->failed)
        return nullptr;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t d = 0; d < DIRECTIONS; d++)
        walk_forward(p->kernels, &walks[d], b, features);
    return walks;
}

/* The recurrent weights learn from so many steps at a time, while those are in the cache. */
enum { LEARNING_STEPS = 192 };

typedef struct {
    tensor projections; /* [rows, gates x band] */
    tensor by_unit;     /* as the layer's */
} walk_gradients;

/* From the gradients of a level's states to those of its parents' states and of its sums. */
static void step_back(const kernel_set *kernels, const walk *w, const word_batch *b, size_t level,
                      state_ring d_states, lstm_gradients *d, tensor d_sums)
{
    const size_t first = w->trie.levels[level], count = list_steps(w, b, level);
    for (size_t i = 0; i < count; i++)
        d[i] = (lstm_gradients){state_of(d_states, w->trie.parents[first + i]),
                                state_of(d_states, first + i), tensor_row(d_sums, i)};
    kernels->lstm_backward(&w->layer, w->steps, d, count);
}

static void walk_backward(pass *p, const walk *w, const word_batch *b, tensor d_features,
                          walk_gradients d)
{
    const trie *t = &w->trie;
    const size_t units = w->layer.units, band = w->layer.band,
                 room = LEARNING_STEPS + b->texts.count;
    const state_ring d_states = ring_for(p, band, b, 0);
    const tensor d_sums = tensor_new(p, room, LSTM_GATES * band),
                 earlier = tensor_new(p, room, band);
    lstm_gradients *d_steps = pass_alloc(p, b->texts.count, sizeof *d_steps);

    for (size_t level = t->depth, waiting = 0; !p->failed && level-- > 0;) {
        const size_t first = t->levels[level], count = t->levels[level + 1] - first;
        clear_states(d_states, level > 0 ? t->levels[level - 1] : 0,
                     level + 1 == t->depth ? t->nodes : first);
        for (size_t i = 0; i < b->texts.count; i++)
            if (text_size(b, i) == level + 1)
                add_scaled(state_of(d_states, t->ends[i]) + STATE_PEAK * band, 1,
                           tensor_row(d_features, i) + w->direction * units, units);
        step_back(p->kernels, w, b, level, d_states, d_steps, tensor_rows(d_sums, waiting, count));
        for (size_t i = 0; i < count; i++, waiting++) {
            float *d_word = tensor_row(d.projections, t->rows[first + i]);
            p->kernels->mix((const float *[]){d_word, d_steps[i].sums}, (const float[]){1, 1}, 2,
                            d_sums.columns, d_word);
            memcpy(tensor_row(earlier, waiting), w->steps[i].before, band * sizeof(float));
        }
        if (waiting >= LEARNING_STEPS || level == 0) {
            if (p->learning)
                add_outer_products(p, tensor_rows(earlier, 0, waiting),
                                   tensor_rows(d_sums, 0, waiting), d.by_unit.data, d_sums.columns);
            waiting = 0;
        }
    }
}

/* Adds x, [gates x band, columns or more], less the bands' zeros, to [gates x units, columns]. */
static void add_unbanded(pass *p, const word_net *net, tensor x, size_t columns, float *gradient)
{
    for (size_t row = 0; !p->failed && row < LSTM_GATES * net->shape.units; row++)
        add_scaled(gradient + row * columns, 1, tensor_row(x, banded(net, row)), columns);
}

static void learn(pass *p, const word_net *net, const word_map *m, tensor x, walk_gradients d)
{
    const size_t gates = d.projections.columns;
    const tensor d_input = tensor_zeros(p, x.columns, gates), d_bias = tensor_zeros(p, gates, 1);
    add_outer_products(p, x, d.projections, d_input.data, gates);
    add_rows(p, d.projections, d_bias.data);
    add_unbanded(p, net, tensor_transpose(p, d_input), x.columns, m->input.gradient);
    add_unbanded(p, net, tensor_transpose(p, d.by_unit), net->shape.units, m->recurrent.gradient);
    add_unbanded(p, net, d_bias, 1, m->input_bias.gradient);
    add_unbanded(p, net, d_bias, 1, m->recurrent_bias.gradient);
}

static tensor backward_lstm(pass *p, const word_net *net, const word_batch *b, const void *trace,
                            tensor d_features)
{
    const walk *walks = trace;
    const size_t gates = LSTM_GATES * net->band;
    const tensor dx = tensor_zeros(p, b->row_count, net->shape.width);
    walk_gradients gradients[DIRECTIONS];
    for (size_t d = 0; d < DIRECTIONS; d++)
        gradients[d] = (walk_gradients){tensor_zeros(p, b->row_count, gates),
                                        tensor_zeros(p, net->band, gates)};
    if (p->failed || b->row_count == 0)
        return dx;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t d = 0; d < DIRECTIONS; d++) {
        pass own = pass_fork(p);
        walk_backward(&own, &walks[d], b, d_features, gradients[d]);
        pass_join(p, &own);
    }

    for (size_t d = 0; d < DIRECTIONS; d++) {
        multiply(p, gradients[d].projections, tensor_rows(net->projection, d * gates, gates),
                 &(epilogue){.residual = dx.data, .y = dx.data, .stride = dx.columns});
        if (p->learning)
            learn(p, net, &net->maps[d], b->embeddings, gradients[d]);
    }
    return dx;
}

const word_encoder word_lstm = {
    .model_type = "lstm",
    .title = "complete LSTM",
    .maps = DIRECTIONS,
    .bands = DIRECTIONS * LSTM_GATES,
    .padding_needed = SIZE_MAX,
    .bind = bind_lstm,
    .arrange = arrange_lstm,
    .forward = forward_lstm,
    .backward = backward_lstm,
};
