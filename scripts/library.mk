# The libraries that users link, in $(BUILD)/lib. They export what buckler.h declares, and nothing
# else. The programs and the tests use the same objects, from the archives in $(BUILD).

VERSION := $(shell sed -n 's/.*define BUCKLER_VERSION "\(.*\)"/\1/p' include/buckler.h)
ABI := 0
OBJCOPY ?= objcopy

LIBRARY_NAMES := buckler buckler-net
PUBLIC_LIBRARIES := $(foreach kind,a so so.$(ABI) so.$(VERSION),$(LIBRARY_NAMES:%=$(BUILD)/lib/lib%.$(kind)))

LIBRARY_OBJECTS := $(call objects_in,$(CORE_FOLDERS) boost net)
$(LIBRARY_OBJECTS): PROJECT_FLAGS += -fPIC -fno-semantic-interposition
$(LIBRARY_OBJECTS): scripts/library.mk

.PHONY: libraries
libraries: $(PUBLIC_LIBRARIES)

# A library is first linked into one object, so that its internal names can be made local even in
# an archive. libbuckler-net calls the core through buckler.h, and has its own copy of any helpers.
$(BUILD)/lib/buckler.o: $(call objects_in,$(CORE_FOLDERS) boost)
$(BUILD)/lib/buckler-net.o: $(call objects_in,net) $(BUILD)/helpers.a
$(BUILD)/helpers.a: $(call objects_in,$(filter-out api,$(CORE_FOLDERS)))
$(LIBRARY_NAMES:%=$(BUILD)/lib/%.o):
	@mkdir -p $(@D)
	$(CC) -r -nostdlib -Wl,-d -o $@ $^
	$(OBJCOPY) --wildcard --keep-global-symbol='buckler_*' $@

$(BUILD)/lib/libbuckler.a: $(BUILD)/lib/buckler.o
$(BUILD)/lib/libbuckler-net.a: $(BUILD)/lib/buckler-net.o

SHARE = $(LINK) -shared -Wl,-z,defs -Wl,-soname,$(@F:.$(VERSION)=.$(ABI))

$(BUILD)/lib/libbuckler.so.$(VERSION): $(BUILD)/lib/buckler.o
	$(SHARE) $(CORE_LIBS)

$(BUILD)/lib/libbuckler-net.so.$(VERSION): $(BUILD)/lib/buckler-net.o $(BUILD)/lib/libbuckler.so.$(ABI)
	$(SHARE) -Wl,-rpath,'$$ORIGIN' $(CORE_LIBS) $(NET_LIBS)

$(BUILD)/lib/%.so.$(ABI): $(BUILD)/lib/%.so.$(VERSION)
	ln -sf $(<F) $@

$(BUILD)/lib/%.so: $(BUILD)/lib/%.so.$(ABI)
	ln -sf $(<F) $@
