# tests/<folder>/test_<name>.c is one cmocka program, built under ASan and UBSan, and
# tests/<folder>/test_<name>.py drives the built program from pytest.

include tests/kernels/kernels.mk tests/fuzz/fuzz.mk tests/faults/faults.mk tests/coverage.mk

SANITIZE := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
MAKE_SANITIZED := BUILD=build/sanitize CFLAGS="$(SANITIZE)"
# A sanitizer's checks keep clang from vectorizing, and it would say so of every loop.
MAKE_WITH_CLANG = $(MAKE) -s $(PARALLEL) CC=clang-22 CPPFLAGS=-Wno-pass-failed MPI_MODULE=
UNIT_TESTS := $(patsubst %.c,%,$(wildcard tests/*/test_*.c)) check_kernels
DRIVEN_PROGRAMS := buckler $(addprefix tests/,lexicon/look_up calibrate/fit_mlp cli/write_report \
    library/host fuzz/replay faults/buckler)
PYTEST = OMP_WAIT_POLICY=passive "$(VENV)/bin/pytest" -q -rfEs -n 2 --dist loadfile

$(BUILD)/tests/%: $(BUILD)/tests/%.o $(call objects_in,tests/support) $(LIBRARIES)
	$(LINK) $(CORE_LIBS) $(NET_LIBS) -lcmocka -lxgboost

$(addprefix $(BUILD)/tests/cli/,write_report test_lanes): %: %.o $(COMMAND_OBJECTS) $(LIBRARIES)
	$(LINK) $(PROGRAM_LIBS) -lcmocka

$(BUILD)/tests/library/host: $(call objects_in,tests/library) $(LIBRARIES)
	$(LINK) $(CORE_LIBS)

# As in `make sanitized/buckler` or `make sanitized/tests/base/test_containers`.
sanitized/%:
	$(MAKE) $(MAKE_SANITIZED) build/sanitize/$*

.PHONY: test test-environment races
test-environment:
	@$(PACKAGES) install test
	@scripts/venv "$(VENV)" tests/requirements.txt
	@scripts/venv "$(VENV)" tests/requirements-bare.txt --no-deps

# Given WITH_LINT=yes, lint runs last and counts as one test.
test: test-environment
	@echo "Building." && $(MAKE) -s $(PARALLEL) all python PYTHON="$(VENV)/bin/python" \
	    libraries $(BUILD)/tests/library/host
	@$(MAKE) -s $(PARALLEL) $(MAKE_SANITIZED) \
	    $(addprefix build/sanitize/,$(DRIVEN_PROGRAMS) $(UNIT_TESTS))
	./buckler download
	@scripts/run-tests $(UNIT_TESTS:%=build/sanitize/%) "$(MAKE) -s $(PARALLEL) test-emulated" \
	    '$(PYTEST)' $(if $(WITH_LINT),"$(MAKE) --no-print-directory lint")

# Under ThreadSanitizer, which Archer tells of OpenMP's barriers.
races: all test-environment
	@$(PACKAGES) install clang
	@$(MAKE) -s $(PARALLEL) $(BUILD)/tests/library/host
	@$(MAKE_WITH_CLANG) BUILD=build/races CFLAGS="-O1 -g1 -fsanitize=thread" \
	    build/races/buckler build/races/tests/library/host
	SANITIZED=build/races TSAN_OPTIONS=ignore_noninstrumented_modules=1 OMP_WAIT_POLICY=passive \
	    OMP_TOOL_LIBRARIES="$$(clang-22 -print-file-name=libarcher.so)" \
	    "$(VENV)/bin/pytest" -q tests/library/test_hosting.py tests/cli/test_serve.py
