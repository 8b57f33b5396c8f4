"""Tiny stand-ins for the files, models and data sets that the manual's examples name.

An example gets those that it mentions and does not write itself. To give it another, add a row to
`World.stock`.
"""

import csv
import functools
import gzip
import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import tiny_models
import torch
from word_reference import WordModel

SMALL = {"num_hidden_layers": 1, "max_position_embeddings": 64}
SENTIMENT = {"id2label": {0: "NEGATIVE", 1: "POSITIVE"}}
WORDS = [word for word in tiny_models.WORDS if len(word) > 3]

_draw = random.Random(0)
TEXTS = [" ".join(_draw.sample(WORDS, 4)) for _ in range(180)]


def open_text(path):
    return (gzip.open if path.suffix == ".gz" else open)(path, "wt", newline="")


def table(header, rows):
    def write(path):
        with open_text(path) as file:
            dialect = "excel-tab" if ".tsv" in path.suffixes else "excel"
            csv.writer(file, dialect).writerows([header.split(","), *rows] if header else rows)

    return write


def text(content):
    def write(path):
        with open_text(path) as file:
            file.write(content)

    return write


def folder(files):
    def write(path):
        path.mkdir()
        for name, write_file in files.items():
            write_file(path / name)

    return write


def classifier(family="bert", **settings):
    return lambda path: tiny_models.write_undecided(path, TEXTS, family, **SMALL, **settings)


def pretrained(family):
    """It has both heads. With a new one, a short training would give every text one label."""

    def write(path):
        classifier(family)(path)
        mlm, _ = tiny_models.build(family, "mlm", **SMALL)
        with tiny_models.stored_tensors(path) as tensors:
            tensors |= {k: v.clone() for k, v in mlm.state_dict().items() if k not in tensors}

    return write


def encoder(family, head):
    return lambda path: tiny_models.write(path, family, head, **SMALL)


def write_wordnet(path):
    """The real one, with an index of our words alone. FGWS looks up every word of the index."""
    path.mkdir()
    for file in Path(os.environ.get("WNSEARCHDIR", "/usr/share/wordnet")).iterdir():
        if file.suffix in (".noun", ".verb", ".adj", ".adv") and file.stem == "index":
            lines = re.findall(rf"^(?:{'|'.join(WORDS)}) .*\n", file.read_text(), re.MULTILINE)
            (path / file.name).write_text("".join(lines))
        else:
            (path / file.name).symlink_to(file)


HUB = {
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": classifier(
        "distilbert", **SENTIMENT
    ),
    "FacebookAI/roberta-base": encoder("roberta", "mlm"),
    "google-bert/bert-base-uncased": pretrained("bert"),
    "albert/albert-base-v2": pretrained("albert"),
    "sentence-transformers/all-MiniLM-L6-v2": classifier(),
    "cross-encoder/ms-marco-MiniLM-L6-v2": classifier(num_labels=1),
}

VECTORS = text("".join(f"{w} {i % 3} {i % 5} 1 {i / 9:.2f}\n" for i, w in enumerate(WORDS)))
LEXICON = {
    "counterfitted-neighbours-top8.tsv.gz": table(
        "", [[w, *_draw.sample(WORDS, 8)] for w in WORDS]
    ),
    "pos-perceptron-weights.json.gz": text(json.dumps({"bias": {"NN": 1}})),
    "pos-perceptron-tagdict.json.gz": text(json.dumps({"film": "NN"})),
    "pos-perceptron-classes.json.gz": text(json.dumps(["NN"])),
    **{f"glove-6b-{width}d.txt.gz": VECTORS for width in (50, 100, 200, 300)},
}

COLUMNS = "dur,proto,rate,label"
FLOWS = table(COLUMNS, [[i / 9, ("tcp", "udp")[i // 2], 2, int(i == 3)] for i in range(4)])
# The test row is labelled against its features. An attack leaves a wrong answer alone, which spares
# a reproduction its thousands of PGD steps.
UNSW_NB15 = folder({"train.csv.gz": FLOWS, "test.csv.gz": table(COLUMNS, [[0, "tcp", 2, 1]])})
NEWS = text("".join(f'"{i + 1}","A film","{TEXTS[i][:9]}"\n' for i in range(4)))
TOPICS = text("World\nSports\nBusiness\nSci/Tech\n")
AG_NEWS = folder({"train.csv.gz": NEWS, "test.csv.gz": NEWS, "classes.txt": TOPICS})
FEW = table("text,label", [[TEXTS[i][:9], i % 2] for i in range(4)])


class World:
    """`root` keeps what is made once for all examples."""

    def __init__(self, root, program):
        torch.set_num_threads(1)
        self.root, self.program = root, program
        self.env = {
            "XDG_CACHE_HOME": str(root / "cache"),
            "HF_HUB_CACHE": str(root / "hub"),
            "HF_HUB_OFFLINE": "1",
            "BUCKLER_MIRROR": "none",
            "OMP_NUM_THREADS": "1",
            "WNSEARCHDIR": str(root / "wordnet"),
        }
        write_wordnet(root / "wordnet")
        for name, write in HUB.items():
            repository = root / "hub" / f"models--{name.replace('/', '--')}"
            write(repository / "snapshots" / ("c0" * 20))
            (repository / "refs").mkdir()
            (repository / "refs/main").write_text("c0" * 20)
        self.victim = next((root / "hub").glob("*distilbert*/snapshots/*"))
        self.made = {}
        folder({"lexicon": folder(LEXICON)})(root / "data")
        answers = self.run("predict", "--json", *TEXTS).splitlines()
        self.labelled = [[t, json.loads(a)["label"]] for t, a in zip(TEXTS, answers, strict=True)]

    def run(self, *arguments):
        env = os.environ | self.env | {"BUCKLER_DATA": str(self.root / "data")}
        done = subprocess.run([self.program, *arguments], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def output_of(self, command, flag, write, name):
        """What the command makes of the file that `write` writes."""
        return lambda path: self.run(
            *command.split(), flag, self.make(name, write), "--output", path
        )

    def make(self, name, write):
        if write not in self.made:
            path = self.root / "made" / str(len(self.made)) / name.rpartition("/")[2]
            self.made[write] = path
            path.parent.mkdir(parents=True)
            write(path)
        return self.made[write]

    @functools.cached_property
    def stock(self):
        """Rows of a path, its writer, and any pattern that calls for it in place of its name. The
        first that fits wins."""
        clean, some = (
            table("text,label", self.labelled[60:]),
            table("text,label", self.labelled[:60]),
        )
        glue = table("sentence,label", self.labelled[60:])
        few_glue = table("sentence,label", self.labelled[:24])
        sst2 = folder({"train.tsv.gz": glue, "dev.tsv.gz": few_glue, "test.tsv.gz": glue})
        pairs = table("premise,hypothesis,label", [[TEXTS[0], *row] for row in self.labelled[:8]])
        stars = table("title,content,stars", [["film", *row] for row in self.labelled[:8]])
        mail = folder({"train.csv.gz": FEW, "test.csv.gz": FEW})
        typos = "attack --recipe deepwordbug --embedder none"
        log = self.output_of(typos, "--input", some, "some.csv")
        unsw = self.output_of("train --epochs 1", "--train", FLOWS, "flows.csv")
        news = self.output_of("train --epochs 1", "--train", NEWS, "news.csv")
        victim = functools.partial(shutil.copytree, self.victim)
        lstm = WordModel("lstm", WORDS, classes=2).save_as_textattack
        logs = ["pwws.csv", "textbugger.csv", "log.csv", "PWWS_LOG", "TEXTFOOLER_LOG"]
        return [
            *((name, victim) for name in ["my-model", "nli", "NAME"]),
            *((name, unsw) for name in ["runs/unsw", "runs/unsw-ce"]),
            ("runs/ag_news", news),
            ("topics", classifier(num_labels=4)),
            ("news.csv", NEWS),
            (
                "ratings.csv",
                table("text,label", list(zip(TEXTS, ["good", "bad", -1], strict=False))),
            ),
            ("guard.json", self.output_of("calibrate", "--input", clean, "clean.csv")),
            *((name, log) for name in logs),
            ("FOLDER", folder({"sst2-lstm-deepwordbug.csv": log})),
            *((name, FEW, "train_charcnn") for name in ["train.csv", "test.csv"]),
            *((name, FLOWS, "runs/unsw") for name in ["train.csv.gz", "test.csv.gz"]),
            ("test.csv.gz", NEWS, "ag_news"),
            ("test.csv.gz", stars),
            ("dev.tsv", pairs, "premise"),
            ("dev.tsv", few_glue),
            ("clean.csv", clean),
            *(
                (name, some)
                for name in ["train.csv", "test.csv", "incoming.csv", "reviews.csv", "data.csv"]
            ),
            ("glove.6B.200d.txt", VECTORS),
            ("sst2", sst2),
            ("unsw_nb15", UNSW_NB15, "unsw_nb15/"),
            *((f"UNSW_NB15_{part}-set.csv", FLOWS) for part in ["training", "testing"]),
            ("data/sst2", sst2, "reproduce (mlmd|fast)"),
            ("data/enron_spam", mail, "reproduce marginal-contrastive"),
            ("data/unsw_nb15", UNSW_NB15, "--dataset unsw_nb15"),
            ("data/ag_news", AG_NEWS, "download ag_news|train_charcnn(?!.*--train)"),
            ("data/textattack/lstm-sst2", lstm, "lstm-sst2"),
        ]

    def furnish(self, place, code):
        """Fills the folder that `code` will run in, and returns its environment."""
        shutil.copytree(self.root / "data", place / "data", dirs_exist_ok=True)
        for name, write, *pattern in self.stock:
            mention = re.search(rf"(\S*)\s*(?<![\w-]){re.escape(name)}(?![\w.-])", code)
            is_written = mention and mention[1] in ("--output", "--log-to-csv", "-o", ">")
            is_wanted = re.search(pattern[0], code) if pattern else mention
            if is_wanted and not is_written and not (place / name).exists():
                (place / name).parent.mkdir(exist_ok=True)
                source = self.make(name, write)
                (shutil.copytree if source.is_dir() else shutil.copy)(source, place / name)
        return self.env | {"BUCKLER_DATA": str(place / "data")}
