"""fuzz_seeds.py PROGRAM FOLDER: writes models, and sound inputs for each fuzzer to start from."""

import gzip
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import charcnn_reference
import safetensors.torch
import sentencepiece
import small_world
import tiny_models
import torch
from word_reference import WordModel

MARK = b"\n--8<--"


def bundle(files):
    return b"".join(
        MARK + name.encode() + b"\n" + (content.encode() if isinstance(content, str) else content)
        for name, content in files.items()
    )


def files_in(folder):
    """JSON loses its spaces, so that more mutations hit something."""
    return {
        path.name: json.dumps(json.loads(path.read_text()), separators=(",", ":"))
        if path.suffix == ".json"
        else path.read_bytes()
        for path in sorted(folder.iterdir())
    }


# ---- Weights ----

MATRIX = torch.arange(6.0).view(2, 3)
TENSORS = {"a": MATRIX, "b": MATRIX.half(), "c": MATRIX.bfloat16(), "d": torch.tensor(1)}
SHARDS = json.dumps({"weight_map": dict.fromkeys(TENSORS, "part")})


def safetensors_seeds(*_):
    whole = safetensors.torch.save(TENSORS, {"format": "pt"})
    return [{"model.safetensors": whole}, {"model.safetensors.index.json": SHARDS, "part": whole}]


def pickle_seeds(*_):
    views = torch.nn.Linear(1, 1).state_dict() | TENSORS | {"e": MATRIX.T[1:]}
    for zipped in (True, False):
        for protocol in (2, 4):
            file = io.BytesIO()
            torch.save(views, file, pickle_protocol=protocol, _use_new_zipfile_serialization=zipped)
            yield {"pytorch_model.bin": file.getvalue()}


def model_seeds(program, world, scratch):
    folders = [world / "victim"]
    for family in ("roberta", "albert"):
        folders += [tiny_models.write(scratch / family, family, **small_world.SHAPE)]
    folders += [charcnn_reference.CharCNN(123, 1, 2, 2).save(scratch / "charcnn")]
    for kind in ("wordcnn", "lstm"):
        model = WordModel(kind, ["a", "fine"], 2, 2, 2, 6)
        folders += [model.save(scratch / kind), model.save_as_textattack(scratch / f"their-{kind}")]
    yield from map(files_in, folders)


# ---- Tokenizers ----


def tokenizer_seeds(program, world, scratch):
    for family in ("bert", "roberta", "albert"):
        tiny_models.build(family, **small_world.SHAPE)[1].save_pretrained(scratch / family)
        yield files_in(scratch / family)
    yield {
        "vocab.txt": "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nfi\n##ne\n",
        "tokenizer_config.json": '{"do_lower_case":true,"model_max_length":9}',
        "added_tokens.json": '{"film":8}',
        "special_tokens_map.json": '{"mask_token":{"content":"[MASK]","lstrip":true}}',
    }
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "Ġ", "f", "i", "fi", "Ġfi"]
    yield {
        "vocab.json": json.dumps({piece: i for i, piece in enumerate(pieces)}),
        "merges.txt": "#version: 0.2\nf i\nĠ fi\n",
    }


def protobuf_seeds(program, world, scratch):
    (rules := scratch / "rules.tsv").write_text("FF21\t41\n65 301\tE9\nE9\t65\n")
    for name in ("spiece.model", "sentencepiece.bpe.model"):
        file = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(tiny_models.SENTENCES),
            model_writer=file,
            vocab_size=36,
            control_symbols=["<pad>", "[CLS]", "[SEP]", "[MASK]"],
            normalization_rule_tsv=rules,
            minloglevel=2,
        )
        yield {name: file.getvalue()}


# ---- Texts ----

TEXT_LOG = """----- Result 1 -----
[[Good (99%)]] --> [[Bad (57%)]]

a [[fine]] film

a [[fien]] film

----- Result 2 -----
[[0 (99%)]] --> [[[FAILED]]]

[[[[Premise]]]]: no wit
[[[[Hypothesis]]]]: dull
"""


def table_seeds(program, world, scratch):
    excel = 'Reviews\r\n\r\n Text ;Label\r\n"so; ""good""\r\nreally";1,0\r\n;\r\ndull;0\r\n'
    return [
        {"a.csv": excel.encode("utf-8-sig")},
        {"a.txt": 'sentence\tlabel\r\na "fine" café\tTrue\r\n'.encode("utf-16")},
        {"a.csv": '3,"Wall St.","Bears claw back into the black"\n1,"Oil","It rose again today"\n'},
        {"a.tsv.gz": gzip.compress(b'text\tlabel\n"open quote\t1\nplain\t0\n', mtime=0)},
        {"a.jsonl": '{"text":"a\\u00e9\\n","label":1}\n{"label":null,"text":"b"}\n'},
        {"a.csv": (world / "table.csv").read_text()},
        {"a": "one text\n\nanother, with a comma\n"},
    ]


def log_seeds(*_):
    columns = "original_text,perturbed_text,result_type,ground_truth_output"
    return [
        {"a.txt": TEXT_LOG},
        {"a.csv": f"{columns}\nso<SPLIT>[[good]],so<SPLIT>[[goad]],Successful,1\nx,x,Skipped,0\n"},
        {"a.csv": f'{columns},exact_texts\n[[a]],[[b]],Failed,1,"[""[[a]]"",""b""]"\n'},
        {"a.jsonl": '{"text":"so good","adv_text":"so goad","label":1,"status":"success"}\n'},
    ]


def lexicon_seeds(*_):
    tagger = {
        "pos-perceptron-classes.json.gz": '["DT","NNS"]',
        "pos-perceptron-tagdict.json.gz": '{"the":"DT"}',
        "pos-perceptron-weights.json.gz": '{"bias":{"DT":-1.5,"NNS":2},"i word cats":{"NNS":1}}',
    }
    return [
        small_world.wordnet_files(["cat", "good"]),
        tagger,
        {"stop.txt": "the\r\n\nfür\n"},
        {"synonyms.tsv": 'good\tfine\t"nice"\r\ncats\tfelines\n'},
        {"counterfitted-vectors.txt.gz": "3 2\ngood 1 0.5\nfine 1 4e-1\ncats 0 -1\n"},
        {"counterfitted-neighbours-top8.tsv.gz": "good\tfine\nz\n"},
    ]


def guard_seeds(program, world, scratch):
    common = ["--victim", world / "victim", "--input", world / "clean.txt"]
    masking = ["--mlm", world / "mlm"]
    learning = [*masking, "--attacks", world / "log.csv", "--fills", "1"]
    methods = {"fast": masking, "mlmd": masking, "mlmd-mlp": learning, "mlmd-xgboost": learning}
    methods["rde"] = ["--train", world / "texts.csv"]
    methods["fgws"] = ["--train", world / "texts.csv"]
    for method, flags in methods.items():
        guard = scratch / method
        command = [program, "calibrate", *common, "--detector", method, *flags, "--output", guard]
        env = {"BUCKLER_DATA": world, "WNSEARCHDIR": world / "wordnet"}
        subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=True)
        yield {"guard.json": guard.read_bytes()}


def request_seeds(*_):
    return [
        {"predict": '{"texts":["a fine film","caf\\u00e9 \\ud83d\\ude00"]}'},
        {"detect": '{"texts":["a fien\\u200b film",""]}'},
        {"attack": '{"texts":["a fine film"],"recipe":"deepwordbug"}'},
    ]


TARGETS = {
    "safetensors": safetensors_seeds,
    "pickle": pickle_seeds,
    "tokenizer": tokenizer_seeds,
    "protobuf": protobuf_seeds,
    "model": model_seeds,
    "table": table_seeds,
    "log": log_seeds,
    "lexicon": lexicon_seeds,
    "guard": guard_seeds,
    "request": request_seeds,
}


def write(program, folder):
    """models/, and seeds/TARGET/ for each target."""
    world = small_world.write(folder / "models", program)
    for target, seeds in TARGETS.items():
        (folder / "seeds" / target).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            for number, files in enumerate(seeds(program, world, Path(scratch))):
                (folder / "seeds" / target / str(number)).write_bytes(bundle(files))


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
