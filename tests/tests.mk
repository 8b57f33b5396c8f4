# C tests: tests/<folder>/test_<name>.c is one cmocka program, built under ASan and UBSan.

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_TESTS := $(patsubst %.c,%,$(wildcard tests/*/test_*.c))

$(BUILD)/tests/%: $(BUILD)/tests/%.o $(call objects_in,tests/support) $(BUILD)/libbuckler-net.a \
                  $(BUILD)/libbuckler.a
	$(LINK) $(CORE_LIBS) $(NET_LIBS) -lcmocka

# As in `make sanitized/buckler` or `make sanitized/tests/base/test_arena`.
sanitized/%:
	$(MAKE) BUILD=build/sanitize CFLAGS="$(SANITIZE)" build/sanitize/$*
