"""One model in each form that PyTorch and safetensors can give it."""

import json
import os
import shutil
import zipfile

import pytest
import safetensors.torch
import tiny_models
import torch

TEXT = tiny_models.SENTENCES[0]
BIN = "pytorch_model.bin"
LEGACY = {"_use_new_zipfile_serialization": False}


def save_safetensors(tensors, folder):
    copies = {name: tensor.clone() for name, tensor in tensors.items()}
    safetensors.torch.save_file(copies, folder / "model.safetensors")


def save_torch(change=lambda tensor: tensor, **options):
    def save(tensors, folder):
        torch.save({name: change(t) for name, t in tensors.items()}, folder / BIN, **options)

    return save


def save_shards(tensors, folder):
    shard_of = {name: f"part-{i % 3}.bin" for i, name in enumerate(tensors)}
    for shard in set(shard_of.values()):
        torch.save(
            {name: t for name, t in tensors.items() if shard_of[name] == shard}, folder / shard
        )
    (folder / f"{BIN}.index.json").write_text(json.dumps({"weight_map": shard_of}))


def save_in_one_storage(tensors, folder):
    flat = torch.cat([tensor.flatten() for tensor in tensors.values()])
    parts = flat.split([tensor.numel() for tensor in tensors.values()])
    views = {name: p.view_as(t) for (name, t), p in zip(tensors.items(), parts, strict=True)}
    torch.save(views, folder / BIN, **LEGACY)


def save_past_4_gib(tensors, folder):
    """A hole in the file, which takes no space, pushes the entries' offsets past 32 bits."""
    torch.save(tensors, folder / "small.zip")
    with (
        zipfile.ZipFile(folder / "small.zip") as small,
        zipfile.ZipFile(folder / BIN, "w") as large,
    ):
        for i, name in enumerate(small.namelist()):
            large.start_dir += 5 << 30 if i == 1 else 0
            large.writestr(name, small.read(name))


def save_under_the_wrong_name(tensors, folder):
    save_safetensors(tensors, folder)
    (folder / "model.safetensors").rename(folder / BIN)


FORMS = {
    "safetensors": save_safetensors,
    "zip": lambda tensors, folder: torch.save(tensors, folder / BIN),
    "legacy": lambda tensors, folder: torch.save(tensors, folder / BIN, **LEGACY),
    "protocol 5": save_torch(pickle_protocol=5),
    "parameters": save_torch(torch.nn.Parameter),
    "transposed": save_torch(lambda tensor: tensor.t().contiguous().t(), **LEGACY),
    "every other element": save_torch(lambda tensor: torch.stack([-tensor, tensor], -1)[..., 1]),
    "one storage": save_in_one_storage,
    "shards": save_shards,
    "zip64": save_past_4_gib,
    "wrong name": save_under_the_wrong_name,
}


class Saved:
    """A model as transformers saves it, and copies of its folder with other weights files."""

    def __init__(self, folder, family, head):
        self.folder = folder
        self.model, self.tokenizer = tiny_models.build(family, head)
        self.tokenizer.save_pretrained(folder)
        self.model.save_pretrained(folder, max_shard_size="100KB")

    def copy(self, folder, save, dtype=torch.float32):
        shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns("model*.safetensors*"))
        tensors = self.model.state_dict()
        tensors.update({name: tensor.to(dtype) for name, tensor in tensors.items()})
        save(tensors, folder)
        return folder


@pytest.fixture(scope="module")
def victim(tmp_path_factory):
    return Saved(tmp_path_factory.mktemp("victim"), "bert", "classifier")


@pytest.fixture(scope="module")
def mlm(tmp_path_factory):
    return Saved(tmp_path_factory.mktemp("mlm"), "roberta", "mlm")


def assert_logits_match(program, victim, folder, dtype=torch.float32):
    rounded = {name: t.to(dtype).float() for name, t in victim.model.state_dict().items()}
    inputs = dict(victim.tokenizer(TEXT, return_tensors="pt"))
    expected = torch.func.functional_call(victim.model, rounded, kwargs=inputs).logits[0]
    [row] = program.json("predict", "--model", folder, TEXT)
    assert row["logits"] == pytest.approx(expected.tolist(), abs=1e-5)


def test_the_shards_that_transformers_writes(sanitized, victim):
    assert len(list(victim.folder.glob("*.safetensors"))) > 1
    assert_logits_match(sanitized, victim, victim.folder)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_logits_of_transformers(sanitized, victim, tmp_path, form):
    assert_logits_match(sanitized, victim, victim.copy(tmp_path / "model", FORMS[form]))


@pytest.mark.parametrize("form", ["safetensors", "zip", "transposed"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64], ids=str)
def test_each_type_is_read_exactly(sanitized, victim, tmp_path, form, dtype):
    assert_logits_match(
        sanitized, victim, victim.copy(tmp_path / "model", FORMS[form], dtype), dtype
    )


def test_a_guard_holds_across_formats_and_tied_copies(sanitized, victim, mlm, tmp_path):
    guard = tmp_path / "guard.json"
    models = ["--victim", victim.folder, "--mlm", mlm.folder]
    sanitized.run(
        "calibrate",
        *models,
        "--detector",
        "mlmd",
        "--fpr",
        0.5,
        "--output",
        guard,
        *tiny_models.SENTENCES,
    )
    expected = sanitized.json("detect", *models, "--guard", guard, TEXT)

    models[1] = victim.copy(tmp_path / "victim", FORMS["transposed"])
    models[3] = mlm.copy(tmp_path / "mlm", FORMS["zip"])
    assert "lm_head.decoder.weight" in torch.load(models[3] / BIN)
    assert sanitized.json("detect", *models, "--guard", guard, TEXT) == expected

    models[3] = mlm.copy(tmp_path / "rounded", FORMS["zip"], torch.float16)
    assert "guard.json" in sanitized.run("detect", *models, "--guard", guard, TEXT, status=1).stderr


@pytest.mark.parametrize("form", ["safetensors", "zip", "legacy"])
def test_a_file_cut_in_half_is_named(sanitized, victim, tmp_path, form):
    folder = victim.copy(tmp_path / "model", FORMS[form])
    path = folder / ("model.safetensors" if form == "safetensors" else BIN)
    os.truncate(path, path.stat().st_size // 2)
    message = sanitized.run("predict", "--model", folder, TEXT, status=1).stderr
    assert str(path) in message and "cut short" in message


@pytest.mark.parametrize("options", [{}, LEGACY])
def test_a_pickle_that_would_run_code_is_refused(sanitized, victim, tmp_path, options):
    trace = tmp_path / "trace"

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(trace),)

    def save(tensors, folder):
        torch.save({**tensors, "payload": Payload()}, folder / BIN, **options)

    folder = victim.copy(tmp_path / "model", save)
    assert "posix.mkdir" in sanitized.run("predict", "--model", folder, TEXT, status=1).stderr
    assert not trace.exists()
    torch.load(folder / BIN, weights_only=False)
    assert trace.exists()
