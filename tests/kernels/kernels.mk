# The kernels' tests, on this CPU and on those that it can only emulate.

KERNEL_CHECK := $(wildcard tests/kernels/*.c) kernels/gemm.c kernels/scalar.c kernels/dispatch.c \
    kernels/scalar_sequence.c base/arena.c base/array.c base/error.c base/random.c
KERNEL_CHECK_INPUTS := $(KERNEL_CHECK) $(wildcard tests/kernels/*.h kernels/*.h kernels/simd/*.h)
EMULATED_FLAGS := $(LANGUAGE_FLAGS) -I. -Wall -Wextra -Werror -DWITHOUT_BLAS

# Debian's cross GCC is too old for C23. Clang has no OpenMP library for that target, so those tests
# run on one thread, and GCC's library says which.
ARM_TARGET := --target=aarch64-linux-gnu
ARM_CC := clang-22 $(ARM_TARGET)

$(BUILD)/check_kernels: $(call objects_in,tests/kernels) $(BUILD)/libbuckler.a
	$(LINK) $(CORE_LIBS)

build/emulated/neon: $(KERNEL_CHECK_INPUTS) kernels/neon.c
	@mkdir -p $(@D)
	$(ARM_CC) $(EMULATED_FLAGS) -fopenmp-simd -O2 $(FLAGS_neon) -c -o $@.o kernels/neon.c
	$(ARM_CC) $(EMULATED_FLAGS) -fopenmp-simd -O2 -o $@ $(KERNEL_CHECK) $@.o -lgomp -lm

# SIMDe on AVX2 with FMA, which rounds as AVX-512 does.
build/emulated/avx512: $(KERNEL_CHECK_INPUTS) kernels/avx512.c kernels/avx2.c
	@mkdir -p $(@D)
	$(CC) $(EMULATED_FLAGS) -fopenmp -O1 $(FLAGS_avx2) -Wno-psabi -DSIMDE_ENABLE_NATIVE_ALIASES -o $@ \
	    $(KERNEL_CHECK) kernels/avx512.c kernels/avx2.c -lm

# The Neoverse N1 has no bf16, the Cortex-A53 no dot product, and Nehalem no AVX: dispatch must not
# choose them there.
.PHONY: test-emulated
test-emulated: build/emulated/neon $(if $(filter x86_64,$(MACHINE)),build/emulated/avx512 $(BUILD)/check_kernels)
	qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu max,sve=off build/emulated/neon neon
	qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu neoverse-n1 build/emulated/neon neon
	qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu cortex-a53 build/emulated/neon blas
ifeq ($(MACHINE),x86_64)
	build/emulated/avx512
	env -u OPENBLAS_CORETYPE qemu-x86_64 -cpu Nehalem $(BUILD)/check_kernels blas
endif
