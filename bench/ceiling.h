/* Loops that do nothing but a GEMM's arithmetic, on registers: no kernel can outrun them. They are
 * in assembly, so that the compiler neither drops an instruction nor adds one. */
#pragma once

#include "kernels/kernels.h"

/* Runs a statement for i from `first` on. It is written out, since GCC may decline to unroll a
 * loop, and the sums would then live in memory. */
#define AT(index, ...)        \
    {                         \
        enum { i = (index) }; \
        __VA_ARGS__;          \
    }
#define FOUR(first, ...)   \
    AT(first, __VA_ARGS__) \
    AT((first) + 1, __VA_ARGS__) AT((first) + 2, __VA_ARGS__) AT((first) + 3, __VA_ARGS__)
#define TWELVE(first, ...) \
    FOUR(first, __VA_ARGS__) FOUR((first) + 4, __VA_ARGS__) FOUR((first) + 8, __VA_ARGS__)

typedef struct {
    const char *name;
    precision precision;
    void (*spin)(size_t turns);
    size_t operations; /* in a turn; a multiply-add is two */
} ceiling;

enum { MAX_CEILINGS = 4 };

/* Unused entries are zero, and bf16 comes last. Using a table that the CPU lacks is a crash. */
extern const ceiling ceilings_avx2[MAX_CEILINGS], ceilings_avx512[MAX_CEILINGS],
    ceilings_neon[MAX_CEILINGS];
