/* `buckler calibrate` on the first 500 sentences of SST-2's test split: see docs/detection.md. */
#include "calibrate/shipped.h"

#include "base/numbers.h"

#define MLMD_IN(name)                                                                         \
    .detector = "mlmd", .fills = 3, .mask_rate = 1, .victim.fingerprint = "9f2a24c6974cc533", \
    .mlm.fingerprint = "2864280752adb5fa", .precision = name, .mlm_precision = name

static const guard_file of_mlmd[] = {
    {MLMD_IN("fp32"), .threshold = 0.8405797101449275},
    {MLMD_IN("int8"), .threshold = 0.8518518518518519},
};

#define EMBED(name, path)                                                                   \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(fast_in_fp32, "calibrate/default-fp32.json");
EMBED(fast_in_int8, "calibrate/default-int8.json");

bool shipped_guard(size_t index, guard_file *out, error *err)
{
    *out = index < COUNT_OF(of_mlmd) ? of_mlmd[index] : (guard_file){0};
    return index < COUNT_OF(of_mlmd) ||
           guard_parse(str_of(index == COUNT_OF(of_mlmd) ? fast_in_fp32 : fast_in_int8),
                       "the shipped guard", out, err);
}
