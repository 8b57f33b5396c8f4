/* Opening a detector: which precision it probes in, and where its threshold comes from. */
#include <inttypes.h>
#include <stdio.h>

#include "api/handles.h"
#include "calibrate/shipped.h"

#define SET_TEXT(field, text) snprintf(field, sizeof(field), "%s", text)

static void describe_model(guard_model *model, const char *name, uint64_t hash)
{
    SET_TEXT(model->name, name);
    snprintf(model->fingerprint, sizeof model->fingerprint, "%016" PRIx64, hash);
}

/* What the models were opened with; else what the guard was made with; else the fastest. */
static bool choose_probes(const buckler_victim *v, const buckler_mlm *mlm, const guard_file *stored,
                          precision *probes, error *err)
{
    if (v->asked && mlm->asked && v->asked != mlm->asked)
        return FAIL(err, ERROR_USAGE, "the victim and the masked LM have different precisions");
    const buckler_precision asked = v->asked ? v->asked : mlm->asked;
    *probes = asked ? precision_asked(asked) : mlm->encoder->runtime.kernels->probing;
    for (precision p = 0; !asked && p < PRECISION_COUNT; p++)
        if (strcmp(stored->precision, precision_name(p)) == 0)
            *probes = p;
    return true;
}

static bool identify(buckler_detector *d, const buckler_victim *v, const buckler_mlm *mlm,
                     error *err)
{
    uint64_t victim_hash, mlm_hash;
    if (!victim_fingerprint(v->victim, &victim_hash, err) ||
        !encoder_fingerprint(mlm->encoder, &mlm_hash, err))
        return false;
    guard_file *own = &d->guard;
    SET_TEXT(own->buckler_version, BUCKLER_VERSION);
    SET_TEXT(own->detector, "mlmd");
    SET_TEXT(own->precision, precision_name(d->mlmd.probes));
    own->fills = MLMD_FILLS;
    describe_model(&own->victim, v->name, victim_hash);
    describe_model(&own->mlm, mlm->name, mlm_hash);
    d->info = (buckler_detector_info){
        .method = own->detector,
        .precision = own->precision,
        .isa = mlm->encoder->runtime.kernels->name,
        .victim_fingerprint = own->victim.fingerprint,
        .mlm_fingerprint = own->mlm.fingerprint,
    };
    return true;
}

static bool check_model(const char *role, const guard_model *stored, const guard_model *own,
                        error *err)
{
    return strcmp(stored->fingerprint, own->fingerprint) == 0 ||
           FAIL(err, ERROR_INPUT,
                "the guard was calibrated for another %s: %s (fingerprint %s), not %s (%s)", role,
                stored->name, stored->fingerprint, own->name, own->fingerprint);
}

/* A threshold holds only for the models, method and precision that it was chosen with. */
static bool check_guard(const guard_file *stored, const guard_file *own, error *err)
{
    if (strcmp(stored->detector, own->detector) != 0 || stored->fills != own->fills)
        return FAIL(err, ERROR_INPUT, "the guard is for %s with %zu fills, not %s with %zu",
                    stored->detector, stored->fills, own->detector, own->fills);
    if (strcmp(stored->precision, own->precision) != 0)
        return FAIL(
            err, ERROR_INPUT,
            "the guard was calibrated in %s, not %s: leave out --precision, or calibrate with it",
            stored->precision, own->precision);
    return check_model("victim, or label of it", &stored->victim, &own->victim, err) &&
           check_model("masked LM", &stored->mlm, &own->mlm, err);
}

static const guard_file *shipped_guard_for(const guard_file *own)
{
    error mismatch;
    for (size_t p = 0; p < PRECISION_COUNT; p++)
        if (check_guard(&shipped_guards[p], own, &mismatch))
            return &shipped_guards[p];
    return NULL;
}

static bool check_options(const buckler_detector_options *o, error *err)
{
    if (o->method && strcmp(o->method, "mlmd") != 0)
        return FAIL(err, ERROR_USAGE, "found the detector \"%.40s\", expected mlmd", o->method);
    if (o->guard && o->has_threshold)
        return FAIL(err, ERROR_USAGE, "found a guard and a threshold, expected one of them");
    return !o->has_threshold || (o->threshold >= 0 && o->threshold <= 1) ||
           FAIL(err, ERROR_USAGE, "found the threshold %g, expected 0 to 1", o->threshold);
}

buckler_status buckler_detector_options_check(const buckler_detector_options *options,
                                              buckler_error *err)
{
    error cause;
    return status_of(!options || check_options(options, &cause), &cause, err);
}

static bool set_up(buckler_detector *d, buckler_victim *v, buckler_mlm *mlm,
                   const buckler_detector_options *o, error *err)
{
    guard_file stored = {0};
    d->mlmd = (mlmd){v->victim, mlm->encoder, .report = precision_asked(v->asked)};
    if (v->info.column_count > 0)
        return FAIL(err, ERROR_USAGE, "%s reads a table's rows, but a detector needs text",
                    v->name);
    if (!check_options(o, err) || !victim_require_one_label(v->victim, "a detector", err) ||
        (o->guard && !guard_load(o->guard, &stored, err)) ||
        !choose_probes(v, mlm, &stored, &d->mlmd.probes, err) || !identify(d, v, mlm, err))
        return false;
    if (o->guard && !check_guard(&stored, &d->guard, err))
        return FAIL_AT(err, "%s", o->guard);

    const guard_file *guard = o->guard           ? &stored
                              : o->has_threshold ? NULL
                                                 : shipped_guard_for(&d->guard);
    d->calibrated = guard;
    SET_TEXT(d->guard.fixed, stored.fixed);
    d->info.has_threshold = guard || o->has_threshold;
    d->info.threshold = guard ? guard->threshold : o->threshold;
    return encoder_prepare(d->mlmd.mlm, d->mlmd.probes, err);
}

buckler_status buckler_detector_open(buckler_victim *v, buckler_mlm *mlm,
                                     const buckler_detector_options *options,
                                     buckler_detector **out, buckler_error *err)
{
    error cause;
    const buckler_detector_options chosen = options ? *options : (buckler_detector_options){0};
    *out = calloc(1, sizeof **out);
    const bool ok = *out ? set_up(*out, v, mlm, &chosen, &cause) : FAIL_MEMORY(&cause);
    if (!ok) {
        free(*out);
        *out = NULL;
    }
    return status_of(ok, &cause, err);
}

static const char *describe_side(const char *fixed)
{
    return !*fixed                       ? "single texts"
           : strcmp(fixed, "first") == 0 ? "pairs with the first text fixed"
                                         : "pairs with the second text fixed";
}

bool detector_check_side(const buckler_detector *d, buckler_partners partners, error *err)
{
    return !d->calibrated || strcmp(d->guard.fixed, fixed_side(partners)) == 0 ||
           FAIL(err, ERROR_USAGE,
                "the threshold was calibrated on %s, not on %s: calibrate on those, or give "
                "--threshold",
                describe_side(d->guard.fixed), describe_side(fixed_side(partners)));
}

void buckler_detector_close(buckler_detector *detector)
{
    free(detector);
}

const buckler_detector_info *buckler_detector_describe(const buckler_detector *detector)
{
    return &detector->info;
}
