# `make test` injects a sample of the faults. `make faults` fails every path to an allocation and
# every write, and `make faults FAULTS=every` every allocation.

FAULTS ?= paths
ALLOCATORS := malloc calloc reallocarray aligned_alloc strdup strndup vasprintf \
    arena_alloc arena_zalloc arena_copy arena_format

$(BUILD)/tests/faults/buckler: $(BUILD)/tests/faults/inject.o $(BUILD)/cli/main.o \
    $(COMMAND_OBJECTS) $(LIBRARIES)
	$(LINK) $(PROGRAM_LIBS) -lseccomp $(foreach name,$(ALLOCATORS),-Wl,--wrap=$(name))

.PHONY: faults
faults: all test-environment
	@$(MAKE) -s $(PARALLEL) $(MAKE_SANITIZED) build/sanitize/tests/faults/buckler
	FAULTS=$(FAULTS) "$(VENV)/bin/pytest" -q -rP -n auto tests/faults
