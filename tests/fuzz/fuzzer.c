/* libFuzzer's way in, to the target that $FUZZ_TARGET names. */
#include <stdint.h>
#include <stdlib.h>

#include "tests/fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const fuzz_target *target = find_target(getenv("FUZZ_TARGET") ?: "");
    if (!target)
        abort();
    error err;
    try_bundle(target, (str){(const char *)data, size}, &err);
    return 0;
}
