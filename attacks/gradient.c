#include "attacks/gradient.h"

#include <math.h>
#include <xxhash.h>

/* An example under attack. */
typedef struct {
    example example;
    ball ball;
    float *shift, *velocity; /* [ball.size] */
    fate *fate;
} target;

typedef struct {
    const attacker *by;
    const gradient_attack *attack;
    int threads;
    bool persistent; /* whether a fooled example still finishes its run */
    target *standing;
    size_t count;
    float *shifts; /* of all the examples, end to end */
} search;

bool require_inputs_to_shift(const trainable *model, const char *name, error *err)
{
    return model->numeric_columns + model->embedding_width > 0 ||
           FAIL(err, ERROR_UNSUPPORTED,
                "%s reads no numeric column, so a gradient attack has nothing to move", name);
}

/* Of equal logits the lower class wins, as for any victim. */
static void judge(const float *logits, size_t classes, int label, bool clean, fate *f)
{
    size_t best = 0;
    bool finite = true;
    for (size_t j = 0; j < classes; j++) {
        best = logits[j] > logits[best] ? j : best;
        finite = finite && isfinite(logits[j]);
    }
    if (!finite)
        *f = clean ? FATE_UNANSWERED : FATE_NOT_FINITE;
    else if (best != (size_t)label)
        *f = clean ? FATE_MISCLASSIFIED : FATE_FOOLED;
}

static void advance(const gradient_attack *attack, const target *t, const float *gradient)
{
    double l1_length = 0;
    for (size_t i = 0; i < t->ball.size; i++)
        l1_length += fabsf(gradient[i]);
    if (!isfinite(l1_length)) {
        *t->fate = FATE_NOT_FINITE;
        return;
    }
    bool moves = l1_length > 0;
    if (moves)
        *t->fate = FATE_ROBUST;
    if (t->velocity) {
        const double share = moves ? 1 / l1_length : 0;
        moves = false;
        for (size_t i = 0; i < t->ball.size; i++) {
            t->velocity[i] = (float)(attack->momentum * t->velocity[i] + share * gradient[i]);
            moves |= t->velocity[i] != 0;
        }
    }
    if (moves)
        ball_step(&t->ball, t->velocity ? t->velocity : gradient, attack->step_size, t->shift);
}

static void drop_fallen(search *s)
{
    size_t kept = 0;
    for (size_t i = 0; i < s->count; i++)
        if (is_standing(*s->standing[i].fate))
            s->standing[kept++] = s->standing[i];
    s->count = kept;
}

static outcome forward_shifted(pass *p, const trainable *m, const search *s)
{
    size_t size = 0;
    for (size_t i = 0; i < s->count; i++)
        size += s->standing[i].ball.size;
    example *examples = pass_alloc(p, s->count, sizeof *examples);
    float *shifts = pass_alloc(p, size, sizeof *shifts);
    if (p->failed)
        return (outcome){};
    for (size_t i = 0, at = 0; i < s->count; at += s->standing[i++].ball.size) {
        examples[i] = s->standing[i].example;
        memcpy(shifts + at, s->standing[i].shift, s->standing[i].ball.size * sizeof *shifts);
    }
    return m->forward(p, m->model, examples, s->count, shifts, nullptr);
}

/* Judges the standing examples where they are and, given a loss, moves each one step up it. A
 * source model only moves them. */
static bool visit(search *s, const objective *loss, error *err)
{
    if (s->count == 0)
        return true;
    const trainable *m = loss && s->by->source ? s->by->source : s->by->model;
    const bool judges = !loss || !(s->persistent || s->by->source);
    pass p = pass_begin(m->runtime, PRECISION_FP32, s->threads);
    p.recording = true;
    const outcome o = forward_shifted(&p, m, s);
    const float *gradient = nullptr;
    if (loss && !p.failed) {
        const loss_gradients d = loss->ascent(&p, loss->context, &o);
        gradient = p.failed ? nullptr : m->backward(&p, m->model, &o, d.logits, d.features);
    }
    for (size_t i = 0, at = 0; !p.failed && i < s->count; at += s->standing[i++].ball.size) {
        const target *t = &s->standing[i];
        if (judges)
            judge(tensor_row(o.logits, i), m->outputs, t->example.label, false, t->fate);
        if (gradient && is_standing(*t->fate))
            advance(s->attack, t, gradient + at);
    }
    drop_fallen(s);
    return pass_end(&p, err);
}

static void start(const search *s, const target *t, size_t restart)
{
    memset(t->shift, 0, t->ball.size * sizeof *t->shift);
    if (t->velocity)
        memset(t->velocity, 0, t->ball.size * sizeof *t->velocity);
    if (s->attack->random_start) {
        const example *x = &t->example;
        rng random = rng_stream(
            XXH3_64bits_withSeed(x->ids, x->count * sizeof *x->ids, s->by->seed), restart);
        ball_draw(&t->ball, &random, t->shift);
    }
}

static bool run(search *s, error *err)
{
    const size_t losses = s->by->objective_count, runs = s->attack->restarts * losses;
    bool ok = true;
    drop_fallen(s);
    for (size_t r = 0; ok && s->count > 0 && r < runs; r++) {
        for (size_t i = 0; i < s->count; i++)
            start(s, &s->standing[i], r / losses);
        for (size_t step = 0; ok && step < s->attack->steps; step++)
            ok = (!s->by->source || visit(s, nullptr, err)) &&
                 visit(s, &s->by->objectives[r % losses], err);
        if (!s->persistent || r + 1 < runs)
            ok = ok && visit(s, nullptr, err);
    }
    return ok;
}

static bool set_targets(search *s, example_list examples, fate *fates, arena *memory, error *err)
{
    const trainable *m = s->by->model;
    const bool has_velocity = s->attack->momentum > 0;
    size_t size = 0;
    for (size_t i = 0; i < examples.count; i++)
        size += input_size(m, &examples.items[i]);
    s->standing = arena_alloc(memory, examples.count, sizeof *s->standing, err);
    s->shifts = arena_alloc(memory, size, (1 + has_velocity) * sizeof *s->shifts, err);
    if (!s->standing || !s->shifts)
        return false;
    float *shift = s->shifts;
    for (s->count = 0; s->count < examples.count; s->count++) {
        const example *x = &examples.items[s->count];
        const ball b = {s->attack->norm, s->attack->epsilon, input_size(m, x),
                        m->numeric_columns > 0 ? x->ids : nullptr};
        s->standing[s->count] =
            (target){*x, b, shift, has_velocity ? shift + size : nullptr, &fates[s->count]};
        shift += b.size;
    }
    return true;
}

static bool judge_clean(const trainable *m, example_list examples, int threads, fate *fates,
                        error *err)
{
    pass p = pass_begin(m->runtime, PRECISION_FP32, threads);
    const outcome o = m->forward(&p, m->model, examples.items, examples.count, nullptr, nullptr);
    for (size_t i = 0; !p.failed && i < examples.count; i++) {
        fates[i] = FATE_FLAT;
        judge(tensor_row(o.logits, i), m->outputs, examples.items[i].label, true, &fates[i]);
    }
    return pass_end(&p, err);
}

bool gradient_decide(const attacker *a, const gradient_attack *attacks, size_t attack_count,
                     example_list examples, int threads, fate *fates, size_t stride, error *err)
{
    arena memory = {};
    bool ok = judge_clean(a->model, examples, threads, fates, err);
    for (size_t i = 1; ok && i < attack_count; i++)
        memcpy(fates + i * stride, fates, examples.count * sizeof *fates);
    for (size_t i = 0; ok && i < attack_count; i++, arena_reset(&memory)) {
        search s = {a, &attacks[i], threads, .persistent = false};
        ok = set_targets(&s, examples, fates + i * stride, &memory, err) && run(&s, err);
    }
    arena_free(&memory);
    return ok;
}

const float *gradient_perturb(const attacker *a, const gradient_attack *attack,
                              example_list examples, int threads, arena *memory, error *err)
{
    search s = {a, attack, threads, .persistent = true};
    fate *fates = arena_zalloc(memory, examples.count, sizeof *fates, err);
    bool ok = fates && set_targets(&s, examples, fates, memory, err) && run(&s, err);
    for (size_t i = 0; ok && i < examples.count; i++)
        ok = fates[i] != FATE_NOT_FINITE ||
             FAIL(err, ERROR_INPUT, "the attack's gradient is not finite");
    return ok ? s.shifts : nullptr;
}
