/* Opening a detector: its settings, its precisions, and where its threshold comes from. */
#include "api/detector.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "calibrate/shipped.h"
#include "detect/probes.h"

#define SET_TEXT(field, text) snprintf(field, sizeof(field), "%s", text)

enum { USUAL_FILLS = 3 };

/* ---- Options ---- */

static bool check_settings(const buckler_detector_options *o, error *err)
{
    if (o->fills > MOST_FILLS)
        return FAIL(err, ERROR_USAGE, "found %zu fills, expected 1 to %d", o->fills, MOST_FILLS);
    if (!(o->mask_rate > 0 && o->mask_rate <= 1))
        return FAIL(err, ERROR_USAGE, "found the mask rate %g, expected more than 0 and at most 1",
                    o->mask_rate);
    return !o->has_threshold || (o->threshold >= 0 && o->threshold <= 1) ||
           FAIL(err, ERROR_USAGE, "found the threshold %g, expected 0 to 1", o->threshold);
}

/* What it gets wrong is the file's fault, and no option's. */
static bool load_guard(const char *path, guard_file *stored, error *err)
{
    if (!guard_load(path, stored, err))
        return false;
    if (!detector_kind_named(stored->detector, &(error){}))
        return FAIL(err, ERROR_UNSUPPORTED,
                    "%s: the guard is for the detector \"%s\", which this version lacks", path,
                    stored->detector);
    return stored->fills <= MOST_FILLS ||
           FAIL(err, ERROR_FORMAT, "%s: the guard's \"fills\" is %zu, expected at most %d", path,
                stored->fills, MOST_FILLS);
}

/* Writes out what the guard, or else the defaults, supply. nullptr on failure. */
static const detector_kind *settle(buckler_detector_options *o, guard_file *stored, error *err)
{
    if (o->guard && !load_guard(o->guard, stored, err))
        return nullptr;
    o->method = o->method ?: o->guard ? stored->detector : "fast";
    o->fills = o->fills ?: stored->fills ?: USUAL_FILLS;
    o->mask_rate = o->mask_rate ?: stored->mask_rate ?: 1;
    o->seed = o->seed ?: stored->seed;
    return check_settings(o, err) ? detector_kind_named(o->method, err) : nullptr;
}

buckler_status buckler_detector_options_check(const buckler_detector_options *options,
                                              const buckler_method **chosen, buckler_error *err)
{
    error cause;
    buckler_detector_options o = options ? *options : (buckler_detector_options){};
    guard_file stored = {};
    const detector_kind *kind = settle(&o, &stored, &cause);
    guard_free(&stored);
    *chosen = kind ? &kind->about : nullptr;
    return status_of(kind, &cause, err);
}

/* ---- Models ---- */

static bool check_models(const detector_kind *kind, const buckler_victim *v, const buckler_mlm *mlm,
                         error *err)
{
    const char *name = kind->about.name;
    if (v->info.column_count > 0)
        return FAIL(err, ERROR_USAGE, "%s reads a table's rows, but a detector needs text",
                    v->name);
    if (kind->about.needs_mlm && !mlm)
        return FAIL(err, ERROR_USAGE, "%s needs a masked language model", name);
    if ((kind->method->needs & NEEDS_INSIDES) && !victim_classifier(v->victim)->tokenize)
        return FAIL(err, ERROR_UNSUPPORTED,
                    "%s looks inside the victim, and %s only answers questions", name, v->name);
    return victim_require_one_label(v->victim, "a detector", err) &&
           (!(kind->learner || (kind->method->needs & NEEDS_LOGITS)) ||
            victim_require_logits(v->victim, name, err));
}

/* What a model was opened with; else what the guard was made with; else the fastest. */
static precision choose_precision(const buckler_detector *d, buckler_precision asked,
                                  const char *stored)
{
    for (precision p = 0; !asked && p < PRECISION_COUNT; p++)
        if (strcmp(stored, precision_name(p)) == 0)
            return p;
    return asked ? precision_asked(asked) : d->runtime.kernels->probing;
}

static void describe_model(guard_model *model, const char *name, uint64_t hash)
{
    SET_TEXT(model->name, name);
    snprintf(model->fingerprint, sizeof model->fingerprint, "%016" PRIx64, hash);
}

static bool take_victim(buckler_detector *d, const buckler_victim *v, const guard_file *stored,
                        error *err)
{
    detector *core = &d->core;
    const buckler_options options = {.threads = v->threads, .isa = v->isa};
    const bool insides = core->method->needs & NEEDS_INSIDES;
    if (!runtime_init(&d->runtime, v->isa, v->threads, err) ||
        !victim_fingerprint(v->victim, &core->victim_hash, err) ||
        (insides && !victim_reopen(v, options, &d->memory, &d->opened, err)))
        return false;
    core->victim = v->victim;
    core->runtime = &d->runtime;
    core->opened = insides ? &d->opened : nullptr;
    /* A victim that takes texts has no lower precision to offer, and its guard must not say so. */
    const bool is_ours = victim_classifier(v->victim)->tokenize;
    core->report = is_ours ? precision_asked(v->asked) : PRECISION_FP32;
    core->probes = is_ours && (core->method->needs & NEEDS_PROBES)
                       ? choose_precision(d, v->asked, stored->precision)
                       : core->report;
    SET_TEXT(d->guard.precision, precision_name(core->probes));
    describe_model(&d->guard.victim, v->name, core->victim_hash);
    return true;
}

static bool take_mlm(buckler_detector *d, const buckler_mlm *mlm, buckler_precision victims,
                     const guard_file *stored, error *err)
{
    detector *core = &d->core;
    if (!encoder_fingerprint(mlm->encoder, &core->mlm_hash, err))
        return false;
    core->mlm = mlm->encoder;
    core->filling = choose_precision(d, mlm->asked ?: victims, stored->mlm_precision);
    d->guard.fills = d->kind->about.probes_words ? core->fills : 0;
    SET_TEXT(d->guard.mlm_precision, precision_name(core->filling));
    describe_model(&d->guard.mlm, mlm->name, core->mlm_hash);
    return true;
}

/* ---- The guard ---- */

static bool check_model(const char *role, const guard_model *stored, const guard_model *own,
                        error *err)
{
    return strcmp(stored->fingerprint, own->fingerprint) == 0 ||
           FAIL(err, ERROR_INPUT,
                "the guard was calibrated for another %s: %s (fingerprint %s), not %s (%s)", role,
                stored->name, stored->fingerprint, own->name, own->fingerprint);
}

static bool check_precision(const char *what, const char *stored, const char *own, error *err)
{
    return strcmp(stored, own) == 0 ||
           FAIL(err, ERROR_INPUT,
                "the guard was calibrated in %s, not %s, for its %s: leave out the precision, or "
                "calibrate with it",
                stored, own, what);
}

/* A threshold holds only for the models, method and precision that it was chosen with. */
static bool check_guard(const guard_file *stored, const guard_file *own, error *err)
{
    if (strcmp(stored->detector, own->detector) != 0)
        return FAIL(err, ERROR_INPUT, "the guard is for %s, not %s", stored->detector,
                    own->detector);
    if (stored->fills != own->fills || stored->mask_rate != own->mask_rate)
        return FAIL(err, ERROR_INPUT,
                    "the guard is for %zu fills at a mask rate of %g, not %zu at %g", stored->fills,
                    stored->mask_rate, own->fills, own->mask_rate);
    return check_precision("probes", stored->precision, own->precision, err) &&
           check_precision("fills", stored->mlm_precision, own->mlm_precision, err) &&
           check_model("victim, or label of it", &stored->victim, &own->victim, err) &&
           check_model("masked LM", &stored->mlm, &own->mlm, err);
}

bool detector_recite(buckler_detector *d, buffer *notes, error *err)
{
    const method *m = d->core.method;
    detector taught = d->core;
    taught.notes = buffer_str(notes);
    taught.knowing = nullptr;
    if (!m->recite(&taught, err)) {
        m->forget(taught.knowing);
        return false;
    }
    m->forget(d->core.knowing);
    d->core = taught;
    const buffer former = d->guard.notes;
    d->guard.notes = *notes;
    *notes = former;
    return true;
}

/* Takes over what the stored guard has learned. */
static bool adopt_guard(buckler_detector *d, guard_file *stored, error *err)
{
    guard_file *own = &d->guard;
    if (!check_guard(stored, own, err))
        return false;
    SET_TEXT(own->fixed, stored->fixed);
    own->learned = stored->learned;
    stored->learned = (buffer){};
    const learner *l = d->kind->learner;
    if (l && (own->learned.count == 0 ||
              !l->is_sound((const float *)own->learned.items, own->learned.count / sizeof(float))))
        return FAIL(err, ERROR_FORMAT, "the guard's \"learned\" is missing or damaged");
    if (d->kind->about.calibrates_itself && stored->notes.count == 0)
        return FAIL(err, ERROR_FORMAT, "the guard's \"notes\" are missing");
    return !d->core.method->recite || detector_recite(d, &stored->notes, err);
}

/* Leaves *stored zeroed if none is for this detector. */
static bool find_shipped_guard(const guard_file *own, guard_file *stored, error *err)
{
    for (size_t i = 0; i < SHIPPED_GUARDS; i++) {
        if (!shipped_guard(i, stored, err))
            return false;
        if (check_guard(stored, own, &(error){}))
            return true;
        guard_free(stored);
    }
    *stored = (guard_file){};
    return true;
}

/* ---- Opening ---- */

static bool set_up(buckler_detector *d, buckler_victim *v, buckler_mlm *mlm,
                   buckler_detector_options o, guard_file *stored, error *err)
{
    if (!(d->kind = settle(&o, stored, err)) || !check_models(d->kind, v, mlm, err))
        return false;
    const buckler_method *about = &d->kind->about;
    guard_file *own = &d->guard;
    SET_TEXT(own->buckler_version, BUCKLER_VERSION);
    SET_TEXT(own->detector, about->name);
    own->mask_rate = about->probes_words ? o.mask_rate : 1;
    own->seed = own->mask_rate < 1 ? o.seed % (UINT64_C(1) << 53) : 0; /* JSON's exact integers */
    d->core = (detector){
        .method = d->kind->method,
        .fills = o.fills,
        .mask_rate = own->mask_rate,
        .seed = own->seed ?: o.seed,
        .store = (store *)o.cache,
    };
    if (!take_victim(d, v, stored, err) ||
        (about->needs_mlm && !take_mlm(d, mlm, v->asked, stored, err)))
        return false;
    if (!o.guard && !find_shipped_guard(own, stored, err))
        return false;
    const bool guarded = *stored->detector;
    if (guarded && !adopt_guard(d, stored, err))
        return FAIL_AT(err, "%s", o.guard ?: "the shipped guard");
    if (!guarded && about->calibrates_itself && !detector_recite(d, &(buffer){}, err))
        return false;

    d->calibrated = guarded && !o.has_threshold;
    d->info = (buckler_detector_info){
        .method = about->name,
        .precision = own->precision,
        .mlm_precision = own->mlm_precision,
        .isa = d->runtime.kernels->name,
        .victim_fingerprint = own->victim.fingerprint,
        .mlm_fingerprint = own->mlm.fingerprint,
        .fills = own->fills,
        .mask_rate = own->mask_rate,
        .has_threshold = guarded || o.has_threshold,
        .threshold = o.has_threshold ? o.threshold : stored->threshold,
        .has_guard = guarded,
    };
    return !d->core.mlm || encoder_prepare(d->core.mlm, d->core.filling, err);
}

buckler_status buckler_detector_open(buckler_victim *v, buckler_mlm *mlm,
                                     const buckler_detector_options *options,
                                     buckler_detector **out, buckler_error *err)
{
    error cause;
    const buckler_detector_options chosen = options ? *options : (buckler_detector_options){};
    guard_file stored = {};
    *out = calloc(1, sizeof **out);
    const bool ok = *out ? set_up(*out, v, mlm, chosen, &stored, &cause) : FAIL_MEMORY(&cause);
    guard_free(&stored);
    if (!ok) {
        buckler_detector_close(*out);
        *out = nullptr;
    }
    return status_of(ok, &cause, err);
}

void buckler_detector_close(buckler_detector *d)
{
    if (!d)
        return;
    if (d->core.knowing)
        d->core.method->forget(d->core.knowing);
    trainable_close(&d->opened);
    runtime_free(&d->runtime);
    guard_free(&d->guard);
    array_free(&d->studied);
    array_free(&d->practised);
    arena_free(&d->memory);
    free(d);
}

const buckler_detector_info *buckler_detector_describe(const buckler_detector *d)
{
    return &d->info;
}

void buckler_detector_set_threshold(buckler_detector *d, double threshold)
{
    d->calibrated = false;
    d->info.has_threshold = !isnan(threshold);
    d->info.threshold = threshold;
}
