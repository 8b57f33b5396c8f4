# Each C file is compiled with -Werror into build/lint, and goes through clang-tidy whenever it is.

files_like = $(filter-out build/% runs/%,$(wildcard */$(1) */*/$(1)))
C_SOURCES = $(call files_like,*.c)
PYTHON_PROGRAMS = $(filter-out tests/%,$(call files_like,*.py))
# NEON is checked everywhere, through the cross compiler.
LINTED = $(sort $(filter-out $(FOREIGN_SOURCES),$(C_SOURCES)) $(filter %/neon.c,$(C_SOURCES)))

build/lint/%/neon.o: private override CC = $(ARM_CC)
build/lint/%/neon.tidy: PACKAGE_FLAGS =
build/lint/%/neon.tidy: TIDY_TARGET = $(ARM_TARGET)

# The analyser follows fewer paths than by default, which halves the time.
build/lint/%.tidy: build/lint/%.o .clang-tidy
	clang-tidy-22 --quiet $*.c -- $(PROJECT_FLAGS) $(FLAGS_$(notdir $*)) $(TIDY_TARGET) \
	    -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=50000
	@touch $@

.PHONY: lint lint-c
lint:
	@$(PACKAGES) install lint
	@scripts/venv "$(VENV)" tests/requirements.txt
	@echo "clang-format" && clang-format-22 --dry-run -Werror $(call files_like,*.[ch])
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/ruff" check .
	$(if $(PYTHON_PROGRAMS),"$(VENV)/bin/mypy" $(PYTHON_PROGRAMS))
	@echo "-Werror and clang-tidy" && $(MAKE) -s lint-c

# The lock lets CI start this early, while other steps leave cores idle.
lint-c:
	@mkdir -p build/lint && flock build/lint $(MAKE) -s -k $(PARALLEL) BUILD=build/lint \
	    CFLAGS="-O2 -Werror" $(LINTED:%.c=build/lint/%.tidy)
