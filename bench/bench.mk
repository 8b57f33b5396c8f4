# make bench [ISA=avx2]
# make bench-peers [JOBS="encoder matrix"] [ONLY="lstm training"] [ROUNDS=3] [JSON=yes] [CHART=FILE]
# make bench-serve [LOAD_SECONDS=300] [TEXTS=1000] [ROUNDS=3]
# All take their number of threads from OMP_NUM_THREADS, or else use every core.

.PHONY: bench bench-peers bench-serve

# The ceilings' files are named like the kernels', and are compiled with the same flags.
FOREIGN_SOURCES += $(FOREIGN_SOURCES:kernels/%=bench/%)

$(BUILD)/bench/bench: $(call objects_in,bench) $(BUILD)/libbuckler.a
	$(LINK) $(CORE_LIBS)

$(BUILD)/bench/worker: $(call objects_in,bench/peers) $(BUILD)/libbuckler.a \
    $(addprefix $(BUILD)/bench/,subjects.o ceilings.o race.o $(notdir $(ISA_SOURCES_$(MACHINE):.c=.o)))
	$(LINK) -Wl,--wrap=gemm $(BUILD)/libbuckler.a $(CORE_LIBS)

bench:
	@$(MAKE) -s $(PARALLEL) $(BUILD)/bench/bench
	@models=$$(mktemp -d $(BUILD)/bench/models.XXXXXX) && trap 'rm -r "$$models"' EXIT && \
	    trap 'exit 1' INT TERM HUP && $(BUILD)/bench/bench "$$models" $(ISA)

# make bench-python [TEXTS=1000] [ROUNDS=4]
.PHONY: bench-python
bench-python:
	@$(PACKAGES) install python >&2
	@scripts/venv "$(VENV)" tests/requirements.txt >&2
	@$(MAKE) -s $(PARALLEL) python PYTHON="$(VENV)/bin/python" >&2
	@PYTHONPATH=$(BUILD)/python "$(VENV)/bin/python" bench/run_python.py \
	    $(addprefix --texts=,$(TEXTS)) $(addprefix --rounds=,$(ROUNDS))

bench-peers:
	@$(PACKAGES) install python wordnet time >&2
	@scripts/venv "$(VENV)" bench/requirements.txt >&2
	@scripts/venv "$(VENV)" tests/requirements-bare.txt --no-deps >&2
	@$(MAKE) -s $(PARALLEL) all python PYTHON="$(VENV)/bin/python" $(BUILD)/bench/worker >&2
	@PYTHONPATH=tests/support "$(VENV)/bin/python" bench/run_peers.py --build $(BUILD) $(JOBS) \
	    --only "$(ONLY)" $(addprefix --rounds=,$(ROUNDS)) $(addprefix --chart=,$(CHART)) \
	    $(if $(JSON),--json)

bench-serve:
	@$(PACKAGES) install python >&2
	@scripts/venv "$(VENV)" tests/requirements.txt >&2
	@$(MAKE) -s $(PARALLEL) all $(BUILD)/lib/libbuckler.so
	@PYTHONPATH=tests/support "$(VENV)/bin/python" bench/run_server.py --build $(BUILD) \
	    $(addprefix --seconds=,$(LOAD_SECONDS)) $(addprefix --texts=,$(TEXTS)) \
	    $(addprefix --rounds=,$(ROUNDS))

# make bench-ranks [ROUNDS=3] [SCALE=1] [ONLY="train bert"] [MPIRUN="mpirun --allow-run-as-root"]
.PHONY: bench-ranks
bench-ranks:
	@$(PACKAGES) install python wordnet mpi >&2
	@$(MAKE) -s $(PARALLEL) all
	@./buckler download >&2 && ./buckler download sst2 ag_news google-bert/bert-base-uncased >&2
	@python3 bench/ranks.py $(BUILD)/buckler --only "$(ONLY)" $(if $(ROUNDS),--rounds $(ROUNDS)) \
	    $(if $(SCALE),--scale $(SCALE)) $(if $(MPIRUN),--mpirun "$(MPIRUN)")

# make bench-growth [ONLY="train LSTM"]
.PHONY: bench-growth
bench-growth:
	@$(PACKAGES) install python wordnet time >&2
	@$(MAKE) -s $(PARALLEL) all
	@./buckler download >&2 && ./buckler download imdb sentence-transformers/all-MiniLM-L6-v2 >&2
	@PYTHONPATH=tests/support python3 bench/growth.py $(BUILD)/buckler --only "$(ONLY)"
