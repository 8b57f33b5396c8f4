"""Every command on the smallest world, in a folder of its own, so that runs can be compared."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass

MODELS = "--victim ../victim --mlm ../mlm"
FEW = "--input ../texts.csv --limit 3"
TRAINING = "--epochs 2 --batch-size 8 --limit 16 --output run"
CHECKPOINT = "run/model.safetensors run/config.json"

# The command, and the files that it makes.
CASES = {
    "tokenize": (f"tokenize --model ../mlm {FEW} --json", ""),
    "predict": (f"predict --model ../victim {FEW} --label-column label --output out", "out"),
    "fill": ("fill --mlm ../mlm a<mask>", ""),
    "embed": (f"embed --model ../mlm {FEW} --json", ""),
    "fast": (f"detect {MODELS} --guard ../guard.json {FEW} --output out", "out"),
    "mlmd": (f"detect {MODELS} --detector mlmd --threshold 0.9 {FEW}", ""),
    "calibrate": (f"calibrate {MODELS} --input ../clean.txt --output guard", "guard"),
    "eval": (
        f"eval {MODELS} --input ../log.csv --detector all --train ../texts.csv --fills 1 "
        "--scores scores --report page",
        "scores",
    ),
    # Few texts, since each answer takes several writes.
    "cached": (
        f"eval {MODELS} --input ../log.csv --limit 4 --detector max-prob --cache answers.db "
        "--scores scores",
        "scores",
    ),
    "pwws": (
        f"attack --victim ../victim --recipe pwws --embedder ../mlm {FEW} --output out.csv "
        "--report page",
        "out.csv",
    ),
    "textbugger": (
        "attack --victim ../victim --recipe textbugger --synonyms ../synonyms.tsv "
        f"--embedder ../mlm {FEW} --output out.jsonl",
        "out.jsonl",
    ),
    "pgd": (f"attack --victim ../victim --recipe pgd --epsilon 0.1 {FEW} --output out", "out"),
    "fine-tune": (f"train --model ../victim --train ../texts.csv {TRAINING}", CHECKPOINT),
    "lstm": (f"train --model lstm --train ../texts.csv --loss marg-contr {TRAINING}", CHECKPOINT),
    "wordcnn": (f"train --model wordcnn --train ../texts.csv {TRAINING} --report page", CHECKPOINT),
    "charcnn": (f"train --model ../charcnn --train ../texts.csv {TRAINING}", CHECKPOINT),
    "download": ("download owner/model", "hub/models--owner--model/snapshots/*/*"),
}

EXTENT = os.environ.get("FAULTS", "sample")
INCIDENTAL = re.compile(rb'"\w*second\w*": [-+.\deE]+|, "+force"+: true')


@dataclass
class Outcome:
    status: int
    messages: str
    printed: bytes
    files: dict


class Stage:
    def __init__(self, program, folder, hub, command, results):
        self.folder, self.results = folder, results.split()
        self.prints_result = not results
        self.command = [program, *command.split()]
        self.env = {"HF_HOME": ".", "HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"}
        self.env |= {"BUCKLER_DATA": "..", "BUCKLER_MIRROR": "none", "OMP_NUM_THREADS": "1"}
        self.env |= {"WNSEARCHDIR": "../wordnet"}

    def clear(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()

    def start(self, fault="", *flags):
        """In a process group of its own."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        env = self.env | {"FAULT": fault}
        return subprocess.Popen(
            [*self.command, *flags], cwd=self.folder, env=env, process_group=0, **pipes
        )

    def finish(self, process):
        printed, messages = process.communicate(timeout=300)
        messages = messages.decode()
        assert "Sanitizer" not in messages and "runtime error" not in messages, messages
        files = {
            str(path.relative_to(self.folder)): INCIDENTAL.sub(b"", path.read_bytes())
            for pattern in self.results
            for path in self.folder.glob(pattern)
        }
        return Outcome(process.returncode, messages, printed * self.prints_result, files)

    def run(self, fault="", *flags):
        return self.finish(self.start(fault, *flags))

    def rehearse(self, fault=""):
        """The outcome of an undisturbed run."""
        self.clear()
        expected = self.run(fault)
        assert expected.status == 0 and (expected.printed or expected.files), expected.messages
        return expected
