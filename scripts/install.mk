# make install|uninstall [PREFIX=/usr/local] [DESTDIR=]

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

# Each of these leaves a path, or removes it. They take its folder, its name, and its source.
place = install -d "$(DESTDIR)$(1)" && rm -f "$(DESTDIR)$(1)/$(2)"
install_program = $(place) && install -m 755 $(3) "$(DESTDIR)$(1)/$(2)"
install_data = $(place) && install -m 644 $(3) "$(DESTDIR)$(1)/$(2)"
install_link = $(place) && ln -s $(3) "$(DESTDIR)$(1)/$(2)"
uninstall_program = rm -f "$(DESTDIR)$(1)/$(2)"
uninstall_data = $(uninstall_program)
uninstall_link = $(uninstall_program)

define for_library
$(call $@_data,$(LIBDIR),lib$(1).a,$(BUILD)/lib/lib$(1).a)
$(call $@_program,$(LIBDIR),lib$(1).so.$(VERSION),$(BUILD)/lib/lib$(1).so.$(VERSION))
$(call $@_link,$(LIBDIR),lib$(1).so.$(ABI),lib$(1).so.$(VERSION))
$(call $@_link,$(LIBDIR),lib$(1).so,lib$(1).so.$(ABI))
$(call $@_data,$(LIBDIR)/pkgconfig,$(1).pc,$(BUILD)/share/$(1).pc)

endef

define for_alias
$(call $@_link,$(BINDIR),$(1),buckler)
$(call $@_link,$(DATADIR)/man/man1,$(1).1,buckler.1)
$(call $@_link,$(DATADIR)/bash-completion/completions,$(1),buckler)
$(call $@_link,$(DATADIR)/fish/vendor_completions.d,$(1).fish,buckler.fish)

endef

define for_everything
$(call $@_program,$(BINDIR),buckler,$(BUILD)/buckler)
$(if $(MPI_MODULE),$(call $@_program,$(BINDIR)/../lib/buckler,buckler-mpi.so,$(MPI_MODULE)))
$(call $@_data,$(INCLUDEDIR),buckler.h,include/buckler.h)
$(call $@_data,$(DATADIR)/man/man1,buckler.1,$(BUILD)/share/buckler.1)
$(call $@_data,$(DATADIR)/bash-completion/completions,buckler,$(BUILD)/share/completion.bash)
$(call $@_data,$(DATADIR)/zsh/site-functions,_buckler,$(BUILD)/share/completion.zsh)
$(call $@_data,$(DATADIR)/fish/vendor_completions.d,buckler.fish,$(BUILD)/share/completion.fish)
$(foreach name,$(LIBRARY_NAMES),$(call for_library,$(name)))
$(foreach name,mlmd_eval train_charcnn,$(call for_alias,$(name)))
endef

# The dynamic linker finds a new library in /usr/local/lib only through its cache.
refresh_linker = $(if $(DESTDIR),,if [ -w /etc/ld.so.cache ] && \
    /sbin/ldconfig -vNX 2>/dev/null | grep -q '^$(LIBDIR):'; then /sbin/ldconfig; fi)

.PHONY: install uninstall
install: $(BUILD)/buckler $(PUBLIC_LIBRARIES) $(addprefix $(BUILD)/share/,buckler.1 \
    completion.bash completion.zsh completion.fish $(LIBRARY_NAMES:=.pc))

install uninstall:
	@$(for_everything)
	@$(refresh_linker)
	@echo "Buckler is $@ed: $(DESTDIR)$(PREFIX)"

$(BUILD)/share:
	@mkdir -p $@

$(BUILD)/share/buckler.1: $(BUILD)/buckler | $(BUILD)/share
	$< --manual >$@

$(BUILD)/share/completion.%: $(BUILD)/buckler | $(BUILD)/share
	$< --completion $* >$@

# They hold the paths, which may differ from those of the last run.
.PHONY: $(LIBRARY_NAMES:%=$(BUILD)/share/%.pc)
$(BUILD)/share/buckler.pc: DESCRIPTION := Attacks, guards and hardens text classifiers
$(BUILD)/share/buckler.pc: NEEDS := $(CORE_LIBS) -fopenmp
$(BUILD)/share/buckler-net.pc: DESCRIPTION := Buckler's calls that use the network
$(BUILD)/share/buckler-net.pc: NEEDS := $(NET_LIBS)
$(BUILD)/share/buckler-net.pc: REQUIRES := buckler = $(VERSION)
$(LIBRARY_NAMES:%=$(BUILD)/share/%.pc): $(BUILD)/share/%.pc: | $(BUILD)/share
	@rm -f $@ && printf '%s\n' "prefix=$(PREFIX)" "libdir=$(LIBDIR)" "includedir=$(INCLUDEDIR)" "" \
	    "Name: $*" "Description: $(DESCRIPTION)" "Version: $(VERSION)" "Requires: $(REQUIRES)" \
	    'Cflags: -I"$${includedir}"' 'Libs: -L"$${libdir}" -l$*' \
	    "Libs.private: $(filter-out -Wl%,$(NEEDS))" >$@
