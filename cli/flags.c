#include "cli/flags.h"

#include "buckler.h"
#include "detect/probes.h"

const flag flag_input = {
    .name = "input",
    .argument = "FILE",
    .help = "text, CSV, TSV or JSON Lines, gzipped or not. Without it the texts are the "
            "arguments, or else standard input",
};
const flag flag_format = {
    .name = "format",
    .kind = FLAG_CHOICE,
    .argument = "text|csv|tsv|jsonl",
    .help = "the input's format, if its name does not tell",
};
const flag flag_encoding = {
    .name = "encoding",
    .argument = "NAME",
    .help = "of files that are not in Unicode, such as windows-1252",
};
const flag flag_skip_lines = {
    .name = "skip-lines",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "leave out the first N lines of a file",
    .most = MOST_ROWS,
};
const flag flag_header = {
    .name = "header",
    .kind = FLAG_SWITCH,
    .help = "the first row names the columns",
};
const flag flag_no_header = {
    .name = "no-header",
    .kind = FLAG_SWITCH,
    .help = "the first row is data",
};
const flag flag_text_column = {
    .name = "text-column",
    .argument = "COLUMNS",
    .help = "names, or numbers from 1, between commas; several are joined",
};
const flag flag_label_column = {
    .name = "label-column",
    .argument = "COLUMN",
    .help = "the true labels: a name, a number from 1, or none",
};
const flag flag_limit = {
    .name = "limit",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "stop after N texts",
    .least = 1,
    .most = MOST_ROWS,
};
const flag_group input_flags = {
    "Input",
    FLAGS(&flag_input, &flag_format, &flag_encoding, &flag_skip_lines, &flag_header,
          &flag_no_header, &flag_text_column, &flag_label_column, &flag_limit),
};

const flag flag_pair_column = {
    .name = "pair-column",
    .argument = "COLUMN",
    .help = "the second text of each pair: a name, or a number from 1. --text-column is the first",
};
const flag flag_pair = {
    .name = "pair",
    .argument = "TEXT",
    .help = "the second text of every pair",
};
const flag flag_fixed = {
    .name = "fixed",
    .kind = FLAG_CHOICE,
    .argument = "first|second",
    .help = "the text of a pair that is left alone; by default the second",
};
const flag_group pair_flags = {"Sentence pairs", FLAGS(&flag_pair_column, &flag_pair)};
const flag_group edited_pair_flags = {"Sentence pairs",
                                      FLAGS(&flag_pair_column, &flag_pair, &flag_fixed)};

const flag flag_json = {
    .name = "json",
    .kind = FLAG_SWITCH,
    .help = "write JSON Lines to standard output",
};
const flag flag_output = {
    .name = "output",
    .argument = "FILE",
    .help = "write JSON Lines to FILE, which is FILE.partial until it is whole",
};
const flag flag_force = {
    .name = "force",
    .kind = FLAG_SWITCH,
    .help = "replace files that exist",
};
const flag_group output_flags = {"Output", FLAGS(&flag_json, &flag_output, &flag_force)};

const flag flag_threads = {
    .name = "threads",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "by default, one for each core",
    .least = 1,
    .most = MAX_THREADS,
};
const flag flag_isa = {
    .name = "isa",
    .argument = "NAME",
    .help = "avx512-zen, avx512, avx2-zen, avx2, neon, scalar or blas; by default, the CPU's best",
};
const flag flag_precision = {
    .name = "precision",
    .kind = FLAG_CHOICE,
    .argument = "fp32|bf16|int8|mixed",
    .help = "mixed is fp32, with int8 for probes, screening and similarities: the default of "
            "all but eval",
};
const flag flag_seed = {
    .name = "seed",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "for whatever is drawn at random",
    .fallback = "0",
    .most = UINT64_MAX,
};
const flag_group runtime_flags = {
    "Runtime",
    FLAGS(&flag_threads, &flag_isa, &flag_precision, &flag_seed),
};

const flag flag_victim = {
    .name = "victim",
    .argument = "MODEL",
    .help = "the classifier to guard or attack, or the address of its server",
    .fallback = BUCKLER_DEFAULT_VICTIM,
};
const flag flag_mlm = {
    .name = "mlm",
    .argument = "MODEL",
    .help = "the masked language model",
    .fallback = BUCKLER_DEFAULT_MLM,
};

static const char *detector_at(size_t index)
{
    return buckler_method_at(index) ? buckler_method_at(index)->name : nullptr;
}

const flag flag_detector = {
    .name = "detector",
    .argument = "NAME",
    .name_at = detector_at,
    .help = "by default the guard's, or fast",
};
const flag flag_fills = {
    .name = "fills",
    .kind = FLAG_INTEGER,
    .argument = "K",
    .help = "for each masked word; by default 3",
    .least = 1,
    .most = MOST_FILLS,
};
const flag flag_mask_rate = {
    .name = "mask-rate",
    .kind = FLAG_NUMBER,
    .argument = "R",
    .help = "the share of a text's words to mask, drawn at random; by default 1",
};
const flag flag_mlm_precision = {
    .name = "mlm-precision",
    .kind = FLAG_CHOICE,
    .argument = "fp32|bf16|int8",
    .help = "of the fills, in place of --precision",
};
const flag_group masking_flags = {
    "Masking",
    FLAGS(&flag_mlm, &flag_fills, &flag_mask_rate, &flag_mlm_precision),
};
const flag flag_answer_cache = {
    .name = "cache",
    .argument = "FILE",
    .help = "keep the models' answers there, so that no later run works them out again",
};
const flag flag_threshold = {
    .name = "threshold",
    .kind = FLAG_NUMBER,
    .argument = "SCORE",
    .help = "a text that scores below this is adversarial",
};
const flag flag_guard = {
    .name = "guard",
    .argument = "FILE",
    .help = "take the detector and its threshold from a file that calibrate wrote for these models",
};
const flag flag_label = {
    .name = "label",
    .argument = "LABEL",
    .help = "the output of a multi-label classifier to decide on: a name or an index",
};
const flag flag_label_map = {
    .name = "label-map",
    .argument = "MAP",
    .help = "from the input's labels to the classifier's, as in 1=0,2=sports,-1=none",
};
