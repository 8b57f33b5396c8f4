"""The smallest models and files that every command can work on."""

import gzip
import random
import subprocess

import tiny_models
from attack_logs import write_log

TINY = {"hidden_size": 4, "num_attention_heads": 2, "num_hidden_layers": 1}
SHAPE = TINY | {"intermediate_size": 6, "max_position_embeddings": 18}

_draw = random.Random(0)
TEXTS = [" ".join(_draw.sample(tiny_models.WORDS, 3)) for _ in range(60)]
CLEAN = [" ".join(_draw.sample(tiny_models.WORDS, 2)) for _ in range(60)]


def wordnet_files(words):
    """In every part of speech, each word is a synonym of the one before it."""
    index, data = "  1 licence\n", ""
    for i, word in enumerate(words := sorted(words)):
        index += f"{word} n 1 1 @ 1 0 {len(data):08}\n"
        data += f"{len(data):08} 05 n 02 {word} 0 {words[i - 1]}(a) 0 000\n"
    files = {"index.{}": index, "data.{}": data, "{}.exc": "better good well\n"}
    parts = ("noun", "verb", "adj", "adv")
    return {name.format(part): text for name, text in files.items() for part in parts}


def write(folder, program):
    """victim/, mlm/, lexicon/, wordnet/, texts.csv, clean.txt, log.csv, table.csv, synonyms.tsv."""
    tiny_models.write_undecided(folder / "victim", TEXTS, **SHAPE)
    tiny_models.write(folder / "mlm", "roberta", "mlm", **SHAPE)
    command = [program, "predict", "--model", folder / "victim", "--json", *TEXTS]
    answers = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    labels = [int(b'"label": 1' in answer) for answer in answers]
    rows = list(zip(TEXTS, labels, strict=True))
    (folder / "texts.csv").write_text("text,label\n" + "".join(f"{t},{y}\n" for t, y in rows))
    (folder / "clean.txt").write_text("\n".join(CLEAN))

    no, yes = ([text for text, label in rows if label == wanted] for wanted in (0, 1))
    write_log(folder / "log.csv", [(a, b, 0, "Successful") for a, b in zip(no, yes, strict=False)])
    cells = (f"{i / 4},{['red', 'blue'][i % 2]},{i % 2}\n" for i in range(20))
    (folder / "table.csv").write_text("size,colour,label\n" + "".join(cells))
    words = tiny_models.WORDS
    lines = ("\t".join([word, *words[i + 1 : i + 4]]) + "\n" for i, word in enumerate(words))
    (folder / "synonyms.tsv").write_text("".join(lines))
    (folder / "lexicon").mkdir(exist_ok=True)
    neighbours = gzip.compress((folder / "synonyms.tsv").read_bytes())
    (folder / "lexicon/counterfitted-neighbours-top8.tsv.gz").write_bytes(neighbours)
    (folder / "wordnet").mkdir(exist_ok=True)
    for name, text in wordnet_files(words).items():
        (folder / "wordnet" / name).write_text(text)
    return folder
