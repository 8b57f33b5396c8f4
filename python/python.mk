# make python PYTHON=...   lays the package out in $(BUILD)/python. That Python needs cffi.
# make wheel               leaves in build/wheel a wheel that carries every library that it needs
# make test-install        runs the main job from that wheel, and from pip's build of the last commit

PYTHON ?= python3
PYTHON_PACKAGE := $(BUILD)/python/buckler

.PHONY: python wheel test-install

python: $(patsubst python/buckler/%,$(PYTHON_PACKAGE)/%,$(wildcard python/buckler/*.py)) \
    $(addprefix $(PYTHON_PACKAGE)/,py.typed _header.py buckler $(LIBRARY_NAMES:%=lib%.so.$(ABI)))

$(PYTHON_PACKAGE)/%: python/buckler/%
	install -D -m 644 $< $@

$(PYTHON_PACKAGE)/lib%: $(BUILD)/lib/lib%
	install -D -s $< $@

$(PYTHON_PACKAGE)/buckler: $(BUILD)/buckler
	install -D -s $< $@

$(PYTHON_PACKAGE)/_header.py: include/buckler.h python/declare.py
	@mkdir -p $(@D)
	CC='$(CC)' "$(PYTHON)" python/declare.py $< $@

wheel:
	@$(PACKAGES) install python
	@scripts/venv build/wheel-tools python/requirements.txt
	rm -rf build/wheel
	PATH="$(CURDIR)/build/wheel-tools/bin:$$PATH" python python/bundle.py build/wheel

test-install: wheel
	python/try_install.sh build/wheel/*.whl
	python/try_install.sh "git+file://$(CURDIR)"
