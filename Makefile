# `make` builds the programs, and installs nothing. `make demo`, `make test`, `make lint` and
# `make bench-peers` first install what they need, and say so.

BUILD ?= build/release
CFLAGS ?= -O2 -g
VENV ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/buckler/venv

CORE_FOLDERS := base kernels io nn text lexicon models models/* attacks detect detect/* train calibrate eval api
CORE_PACKAGES := libutf8proc zlib libxxhash openblas sqlite3
NET_PACKAGES := libcurl libcrypto libarchive

# Fused multiply-adds are written out, never inferred, so that results do not depend on the compiler.
# Nothing reads errno or the exception flags after arithmetic, and keeping them stops vectorizing.
LANGUAGE_FLAGS := -std=gnu23 -D_GNU_SOURCE -ffp-contract=off -fno-math-errno -fno-trapping-math
PROJECT_FLAGS = $(LANGUAGE_FLAGS) -I. -Iinclude -fopenmp \
    -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(PACKAGE_FLAGS)
PACKAGE_FLAGS := \
    $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(CORE_PACKAGES) $(NET_PACKAGES) 2>/dev/null))
# ASan stands in for libresolv's base64, so that library would not seem to be needed.
CORE_LIBS := -Wl,--no-as-needed -lresolv -Wl,--as-needed \
    $(shell pkg-config --libs $(CORE_PACKAGES) 2>/dev/null) -lcsv -lm
NET_LIBS := $(shell pkg-config --libs $(NET_PACKAGES) 2>/dev/null)
PROGRAM_LIBS := $(CORE_LIBS) $(NET_LIBS) -lmicrohttpd

# Only cluster/mpi.c knows of MPI. It is a module that the program loads under a launcher.
MPI_PACKAGE ?= mpi-c
MPI_LIBS := $(shell pkg-config --libs $(MPI_PACKAGE) 2>/dev/null)
FLAGS_mpi := -fPIC $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(MPI_PACKAGE) 2>/dev/null))
MPI_MODULE := $(if $(MPI_LIBS),$(BUILD)/buckler-mpi.so)

# Only these files are compiled for more than the baseline CPU; kernels/dispatch.c picks among them.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
ISA_SOURCES_x86_64 := kernels/avx2.c kernels/avx512.c
ISA_SOURCES_aarch64 := kernels/neon.c
FOREIGN_SOURCES := $(filter-out $(ISA_SOURCES_$(MACHINE)),$(ISA_SOURCES_x86_64) $(ISA_SOURCES_aarch64))
FLAGS_avx2 := -mavx2 -mfma
FLAGS_avx512 := -mavx512f -mavx512vnni -mfma
FLAGS_neon := -march=armv8.2-a+dotprod

sources_in = $(filter-out $(FOREIGN_SOURCES),$(wildcard $(addsuffix /*.c,$(1))))
objects_in = $(patsubst %.c,$(BUILD)/%.o,$(call sources_in,$(1)))
COMMAND_OBJECTS := $(filter-out %/main.o,$(call objects_in,cli cli/*))
LIBRARIES := $(addprefix $(BUILD)/,libbuckler-net.a libbuckler-boost.a libbuckler.a)
LINK = $(CC) $(CFLAGS) -fopenmp $(LDFLAGS) -o $@ $^

# For a make that starts after packages were installed, and so finds them. It uses every core.
PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
PACKAGES = CC='$(CC)' scripts/packages

.PHONY: all demo clean
.SECONDARY:
.DELETE_ON_ERROR:

all: buckler mlmd_eval train_charcnn

demo:
	@$(PACKAGES) install wordnet
	@echo "Building." && $(MAKE) -s $(PARALLEL) all
	./buckler download
	./buckler detect "A warm and clever film with a brilliant cast." \
	    "A wram and clveer film with a brillaint cast."

buckler: $(BUILD)/buckler
	ln -sf $< $@

# One program: it looks at the name that it was started under.
mlmd_eval train_charcnn: buckler
	ln -sf $< $@

$(BUILD)/buckler: $(BUILD)/cli/main.o $(COMMAND_OBJECTS) $(LIBRARIES) | $(MPI_MODULE)
	$(LINK) $(PROGRAM_LIBS)

$(BUILD)/buckler-mpi.so: $(BUILD)/cluster/mpi.o
	$(LINK) -shared $(MPI_LIBS)

$(BUILD)/libbuckler.a: $(call objects_in,$(CORE_FOLDERS))
$(BUILD)/libbuckler-net.a: $(call objects_in,net)
$(BUILD)/libbuckler-boost.a: $(call objects_in,boost)
$(BUILD)/%.a:
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/packages-found: scripts/packages
	@$(PACKAGES) check
	@mkdir -p $(@D) && touch $@

$(BUILD)/%.o: %.c | $(BUILD)/packages-found
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(FLAGS_$(notdir $*)) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf build buckler mlmd_eval train_charcnn

include scripts/library.mk
include python/python.mk
include scripts/install.mk
include tests/tests.mk
include scripts/lint.mk
include bench/bench.mk

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
