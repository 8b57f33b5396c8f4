/* What `buckler calibrate` gave for the default models: see docs/detection.md. */
#include "calibrate/shipped.h"

#include "base/numbers.h"

#define MLMD                                                                                  \
    .detector = "mlmd", .fills = 3, .mask_rate = 1, .victim.fingerprint = "9f2a24c6974cc533", \
    .mlm.fingerprint = "2864280752adb5fa"

static const guard_file of_mlmd[] = {
    {MLMD, .precision = "fp32", .mlm_precision = "fp32", .threshold = 0.8405797101449275},
    {MLMD, .precision = "int8", .mlm_precision = "int8", .threshold = 0.8518518518518519},
};

static const char fast_in_fp32[] = {
#embed "default-fp32.json" suffix(, 0)
};
static const char fast_in_int8[] = {
#embed "default-int8.json" suffix(, 0)
};

bool shipped_guard(size_t index, guard_file *out, error *err)
{
    *out = index < COUNT_OF(of_mlmd) ? of_mlmd[index] : (guard_file){};
    return index < COUNT_OF(of_mlmd) ||
           guard_parse(str_of(index == COUNT_OF(of_mlmd) ? fast_in_fp32 : fast_in_int8),
                       "the shipped guard", out, err);
}
