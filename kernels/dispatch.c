/* Compiled for the baseline CPU, as it decides what else may run. */
#include <pthread.h>
#include <string.h>

#include "base/array.h"
#include "kernels/sets.h"

static const kernel_set *runnable[8];
static size_t runnable_count;
static kernel_set with_blas;

#if defined(__x86_64__)

static void add_twins(const kernel_set *plain, const kernel_set *zen, bool separate_adders)
{
    runnable[runnable_count++] = separate_adders ? zen : plain;
    runnable[runnable_count++] = separate_adders ? plain : zen;
}

/* These built-ins also check that the operating system saves the wide registers. */
static void find_native_sets(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return;
    /* Of AMD's cores, Zen 3 was the first with VPCLMULQDQ, and the first that issues two additions
     * beside two multiply-adds. Elsewhere the Zen kernels are right, but no faster. */
    const bool separate_adders = __builtin_cpu_is("amd") && __builtin_cpu_supports("vpclmulqdq");
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vnni"))
        add_twins(&kernels_avx512, &kernels_avx512_zen, separate_adders);
    add_twins(&kernels_avx2, &kernels_avx2_zen, separate_adders);
}

#elif defined(__aarch64__)
#include <sys/auxv.h>

static void find_native_sets(void)
{
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        runnable[runnable_count++] = &kernels_neon;
}

#else

static void find_native_sets(void)
{
}

#endif

static void find_sets(void)
{
    find_native_sets();
    with_blas = runnable_count > 0 ? *runnable[0] : kernels_scalar;
    with_blas.name = "blas";
    with_blas.probing = PRECISION_FP32;
    with_blas.gemm[PRECISION_FP32] = &gemm_blas;
    runnable[runnable_count++] = &with_blas;
    runnable[runnable_count++] = &kernels_scalar;
}

const kernel_set *kernels_at(size_t index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_sets);
    return index < runnable_count ? runnable[index] : NULL;
}

const kernel_set *kernels_find(const char *name, error *err)
{
    for (size_t i = 0; kernels_at(i); i++)
        if (!name || strcmp(name, runnable[i]->name) == 0)
            return runnable[i];

    buffer names = {0};
    bool listed = true;
    for (size_t i = 0; listed && kernels_at(i); i++)
        listed = buffer_format(&names, err, "%s%s", i > 0 ? ", " : "", runnable[i]->name);
    if (listed)
        error_set(err, ERROR_USAGE, "no instruction set \"%s\" on this CPU, which has: %s", name,
                  names.items);
    array_free(&names);
    return NULL;
}

const char *precision_name(precision p)
{
    return p == PRECISION_INT8 ? "int8" : "fp32";
}
