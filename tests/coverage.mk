# make coverage: the share of the C lines that the tests run, in each folder. It leaves out the tests
# of `make install` and of the manual, which need the release build, and those on emulated CPUs.

COUNTED := build/coverage

# Threads count atomically, except in the hot loops, which that would slow a hundredfold.
$(COUNTED)/kernels/%.o $(COUNTED)/nn/%.o: PROJECT_FLAGS += -fprofile-update=single

.PHONY: coverage
coverage: test-environment
	@$(MAKE) -s $(PARALLEL) BUILD=$(COUNTED) CFLAGS="-O2 --coverage" PYTHON="$(VENV)/bin/python" \
	    python $(addprefix $(COUNTED)/,$(DRIVEN_PROGRAMS) $(UNIT_TESTS))
	$(COUNTED)/buckler download
	@find $(COUNTED) -name '*.gcda' -delete
	@RELEASE=$(COUNTED) SANITIZED=$(COUNTED) scripts/run-tests $(UNIT_TESTS:%=$(COUNTED)/%) \
	    '$(PYTEST) -o pythonpath="tests/support $(COUNTED)/python" --ignore tests/docs \
	    --ignore tests/library/test_install.py'
	@scripts/count-lines $(COUNTED)
