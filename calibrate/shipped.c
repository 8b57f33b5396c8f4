/* `buckler calibrate` on the first 500 sentences of SST-2's test split: see docs/detection.md. */
#include "calibrate/shipped.h"

#define DEFAULT_MODELS                                                                        \
    .detector = "mlmd", .fills = 3, .mask_rate = 1, .victim.fingerprint = "9f2a24c6974cc533", \
    .mlm.fingerprint = "2864280752adb5fa"

const guard_file shipped_guards[PRECISION_COUNT] = {
    {DEFAULT_MODELS, .precision = "fp32", .mlm_precision = "fp32", .threshold = 0.8405797101449275},
    {DEFAULT_MODELS, .precision = "int8", .mlm_precision = "int8", .threshold = 0.8518518518518519},
};
