/* Compiled for the baseline CPU, as it decides what else may run. */
#include <pthread.h>
#include <string.h>

#include "base/array.h"
#include "kernels/sets.h"

static kernel_set runnable[8];
static size_t runnable_count;

static kernel_set *add(const kernel_set *set, bool with_bf16)
{
    runnable[runnable_count] = *set;
    if (!with_bf16)
        runnable[runnable_count].gemm[PRECISION_BF16] = nullptr;
    return &runnable[runnable_count++];
}

#if defined(__x86_64__)

static void add_twins(const kernel_set *plain, const kernel_set *zen, bool separate_adders)
{
    add(separate_adders ? zen : plain, __builtin_cpu_supports("avx512bf16"));
    add(separate_adders ? plain : zen, __builtin_cpu_supports("avx512bf16"));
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
        add(&kernels_neon, getauxval(AT_HWCAP2) & HWCAP2_BF16);
}

#else

static void find_native_sets(void)
{
}

#endif

static void find_sets(void)
{
    find_native_sets();
    kernel_set *with_blas = add(runnable_count > 0 ? runnable : &kernels_scalar, false);
    with_blas->name = "blas";
    with_blas->probing = PRECISION_FP32;
    with_blas->gemm[PRECISION_FP32] = &gemm_blas;
    add(&kernels_scalar, true);
}

const kernel_set *kernels_at(size_t index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_sets);
    return index < runnable_count ? &runnable[index] : nullptr;
}

const kernel_set *kernels_find(const char *name, error *err)
{
    for (size_t i = 0; kernels_at(i); i++)
        if (!name || strcmp(name, runnable[i].name) == 0)
            return &runnable[i];

    error_set(err, ERROR_USAGE, "no instruction set \"%s\" on this CPU, which has:", name);
    for (size_t i = 0; kernels_at(i); i++)
        error_list(err, i, runnable[i].name);
    return nullptr;
}

bool kernels_require(const kernel_set *kernels, precision p, error *err)
{
    return kernels->gemm[p] ||
           FAIL(err, ERROR_UNSUPPORTED, "the instruction set %s has no %s on this CPU: use fp32",
                kernels->name, precision_name(p));
}

const char *precision_name(precision p)
{
    return (const char *const[PRECISION_COUNT]){"fp32", "int8", "bf16"}[p];
}
