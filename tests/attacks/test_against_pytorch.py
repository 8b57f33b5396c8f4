"""The attack command's counts beside those of a transcription, at epsilons that span the curve."""

import copy
import json
import random
import shutil

import gradient_reference as reference
import pytest
import safetensors.torch
import tiny_models
import torch

BOX = (0, 1)
EPSILONS = {"linf": [0.03, 0.05, 0.07, 0.09, 0.12], "l2": [0.1, 0.15, 0.2, 0.3, 0.4]}


def counts(program, victim, data, recipe, epsilons, *flags):
    flags = ["--recipe", recipe, "--epsilon", ",".join(map(str, epsilons)), *flags]
    lines = program.json("attack", "--victim", victim, "--input", data, *flags)
    return [line["correct"] for line in lines]


def table_survivors(network, table, recipe, epsilon, **settings):
    """In doubles, where these softmaxes do not saturate."""
    model = table.seen_by(copy.deepcopy(network).double())
    x0 = table.values.double()
    return reference.survivors(model, x0, table.labels, recipe, epsilon, box=BOX, **settings)


@pytest.mark.parametrize("norm", ["linf", "l2"])
@pytest.mark.parametrize("recipe", ["fgsm", "bim", "mim"])
def test_a_table(buckler, network, victim, table, table_file, recipe, norm):
    epsilons = EPSILONS[norm]
    expected = [int(table_survivors(network, table, recipe, e, norm=norm).sum()) for e in epsilons]
    assert len(set(expected)) >= 4
    assert counts(buckler, victim, table_file, recipe, epsilons, "--norm", norm) == expected


def test_pgd_is_about_as_strong_as_bim(buckler, victim, table_file):
    bim, pgd = (counts(buckler, victim, table_file, r, EPSILONS["linf"]) for r in ("bim", "pgd"))
    assert pgd == pytest.approx(bim, abs=3)


def test_transfer_row_by_row(sanitized, network, victim, table, table_file, tmp_path):
    source = copy.deepcopy(network)
    with torch.no_grad():
        first = source.convolutions[0].weight
        first += first.std() * torch.randn(first.shape, generator=torch.Generator().manual_seed(0))
    seen = table.seen_by(copy.deepcopy(source).double())
    flags = ["--recipe", "mim", "--epsilon", "0.07,0.12", "--fates"]
    flags += ["--transfer-from", source.save(tmp_path / "source")]
    lines = sanitized.json("attack", "--victim", victim, "--input", table_file, *flags)
    found = [[fate == "robust" for fate in line["fates"]] for line in lines]
    transferred, direct = (
        [table_survivors(network, table, "mim", e, source=s).tolist() for e in (0.07, 0.12)]
        for s in (seen, None)
    )
    assert found == transferred != direct
    assert "fooled" in lines[1]["fates"]


def test_a_sure_victim_is_no_more_robust(buckler, victim, table_file, tmp_path):
    sure = shutil.copytree(victim, tmp_path / "sure")
    with tiny_models.stored_tensors(sure) as tensors:
        tensors["classifier.weight"] *= 2**16
        tensors["classifier.bias"] *= 2**16
    before, after = (
        counts(buckler, v, table_file, "bim", EPSILONS["linf"]) for v in (victim, sure)
    )
    assert after == before


def test_a_row_must_withstand_the_training_loss_too(buckler, table, table_file, tmp_path):
    """The network is untrained, and unsure enough for the centres to steer the attack."""
    network = reference.TableNetwork()
    with torch.no_grad():
        network.dense[2].weight /= 64
        logits, features = table.seen_by(network)(table.values)
        network.dense[2].bias -= logits.mean(0)
        centres = features.mean(0) + torch.nn.functional.normalize(network.dense[2].weight)
    victim = network.save(tmp_path / "victim")
    safetensors.torch.save_file({"loss.centres": centres}, victim / "training.centres")
    record = {"loss": "marg-contr", "margin": 1, "center_weight": 0.003}
    (victim / "training.json").write_text(json.dumps(record))

    epsilons, loss = [0.2, 0.4], reference.marginal_contrastive_loss(centres)
    plain = [table_survivors(network, table, "fgsm", e) for e in epsilons]
    own = [table_survivors(network, table, "fgsm", e, loss=loss) for e in epsilons]
    both = [int((a & b).sum()) for a, b in zip(plain, own, strict=True)]
    plain_counts = [int(rows.sum()) for rows in plain]
    assert both != plain_counts
    assert counts(buckler, victim, table_file, "fgsm", epsilons) == both
    assert counts(buckler, victim, table_file, "fgsm", epsilons, "--ce-only") == plain_counts


@pytest.mark.parametrize(
    "recipe, norm, unit", [("fgsm", "linf", 3e-4), ("bim", "l2", 2e-3), ("mim", "linf", 3e-4)]
)
def test_an_encoder(sanitized, tmp_path, recipe, norm, unit):
    """Its dropout must be off. The texts are repeated until each thread has passes of its own."""
    draw = random.Random(0)
    texts = [" ".join(draw.sample(tiny_models.WORDS, draw.randint(2, 8))) for _ in range(40)]
    model, tokenizer = tiny_models.build(num_labels=3, num_hidden_layers=1)
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    with torch.no_grad():
        model.classifier.bias -= model(**inputs).logits.mean(0)
        labels = model(**inputs).logits.argmax(1)
    for part in model, tokenizer:
        part.save_pretrained(tmp_path / "victim")
    data = tmp_path / "texts.tsv"
    rows = zip(texts, labels.tolist(), strict=True)
    data.write_text("text\tlabel\n" + 5 * "".join(f"{text}\t{label}\n" for text, label in rows))

    embedded = model.double().get_input_embeddings()(inputs.input_ids).detach()

    def forward(x):
        embeddings = x.view_as(embedded)
        return model(inputs_embeds=embeddings, attention_mask=inputs.attention_mask).logits, None

    epsilons, x0 = [unit * 2**i for i in range(1, 5)], embedded.flatten(1)
    expected = [
        int(reference.survivors(forward, x0, labels, recipe, e, norm=norm).sum()) for e in epsilons
    ]
    assert len(set(expected)) >= 3
    flags = ["--norm", norm, "--threads", 2]
    found = counts(sanitized, tmp_path / "victim", data, recipe, epsilons, *flags)
    assert found == [5 * count for count in expected]
