# make fuzz [-j N] [FUZZED="pickle log"] [FUZZ_SECONDS=600]
# An input that breaks a target is saved in tests/fuzz/findings, where the tests replay it.

FUZZED ?= safetensors pickle tokenizer protobuf model table log lexicon guard request
FUZZ_SECONDS ?= 600

$(addprefix $(BUILD)/tests/fuzz/,fuzzer replay): %: %.o \
    $(addprefix $(BUILD)/tests/fuzz/,bundle.o targets.o) $(COMMAND_OBJECTS) $(LIBRARIES)
	$(LINK) $(PROGRAM_LIBS) $(if $(filter fuzzer,$(@F)),-fsanitize=fuzzer) \
	    $(foreach name,file_map file_unmap file_release,-Wl,--wrap=$(name))

.PHONY: fuzz fuzzer
fuzz: $(FUZZED:%=fuzz-%)

fuzzer: all test-environment
	@$(PACKAGES) install clang
	@$(MAKE_WITH_CLANG) BUILD=build/fuzz CFLAGS="$(SANITIZE) -fsanitize=fuzzer-no-link" \
	    build/fuzz/tests/fuzz/fuzzer
	@test -d build/fuzz/seeds || "$(VENV)/bin/python" tests/support/fuzz_seeds.py buckler build/fuzz

fuzz-%: fuzzer
	@mkdir -p build/fuzz/corpus/$* tests/fuzz/findings
	@FUZZ_TARGET=$* FUZZ_MODELS=build/fuzz/models WNSEARCHDIR=build/fuzz/models/wordnet \
	    OMP_NUM_THREADS=1 build/fuzz/tests/fuzz/fuzzer \
	    build/fuzz/corpus/$* build/fuzz/seeds/$* -artifact_prefix=tests/fuzz/findings/$*- \
	    -max_total_time=$(FUZZ_SECONDS) -timeout=10 -malloc_limit_mb=512 2>build/fuzz/$*.log || \
	    { tail -n 60 build/fuzz/$*.log; exit 1; }
	@echo "$*: $$(tail -n 1 build/fuzz/$*.log)"
