# tests/<folder>/test_<name>.c is one cmocka program, built under ASan and UBSan, and
# tests/<folder>/test_<name>.py drives the built program from pytest.

include tests/kernels/kernels.mk

SANITIZE := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
MAKE_SANITIZED := BUILD=build/sanitize CFLAGS="$(SANITIZE)"
UNIT_TESTS := $(patsubst %.c,build/sanitize/%,$(wildcard tests/*/test_*.c)) \
    build/sanitize/check_kernels

$(BUILD)/tests/%: $(BUILD)/tests/%.o $(call objects_in,tests/support) $(LIBRARIES)
	$(LINK) $(CORE_LIBS) $(NET_LIBS) -lcmocka -lxgboost

$(addprefix $(BUILD)/tests/cli/,write_report test_lanes): %: %.o \
    $(filter-out %/main.o,$(call objects_in,cli cli/*)) $(LIBRARIES)
	$(LINK) $(CORE_LIBS) $(NET_LIBS) $(SERVE_LIBS) -lcmocka

$(BUILD)/tests/library/host: $(call objects_in,tests/library) $(LIBRARIES)
	$(LINK) $(CORE_LIBS)

# As in `make sanitized/buckler` or `make sanitized/tests/base/test_containers`.
sanitized/%:
	$(MAKE) $(MAKE_SANITIZED) build/sanitize/$*

# Given WITH_LINT=yes, lint runs last and counts as one test.
.PHONY: test
test:
	@$(PACKAGES) install test
	@scripts/venv "$(VENV)" tests/requirements.txt
	@scripts/venv "$(VENV)" tests/requirements-bare.txt --no-deps
	@echo "Building." && $(MAKE) -s $(PARALLEL) all python PYTHON="$(VENV)/bin/python" \
	    libraries $(BUILD)/tests/library/host
	@$(MAKE) -s $(PARALLEL) $(MAKE_SANITIZED) build/sanitize/buckler $(UNIT_TESTS) \
	    build/sanitize/tests/lexicon/look_up build/sanitize/tests/calibrate/fit_mlp \
	    build/sanitize/tests/cli/write_report build/sanitize/tests/library/host
	./buckler download
	@scripts/run-tests $(UNIT_TESTS) "$(MAKE) -s $(PARALLEL) test-emulated" \
	    'OMP_WAIT_POLICY=passive "$(VENV)/bin/pytest" -q -rfEs -n 2 --dist loadfile' \
	    $(if $(WITH_LINT),"$(MAKE) --no-print-directory lint")
