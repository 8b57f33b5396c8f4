"""Twenty steps beside PyTorch, from the same weights. Each epoch is one batch, without dropout."""

import charcnn_reference
import gradient_reference
import oracles
import pytest
import tiny_models
import torch
import transformers
from descent import DRAW_TARGETS, SplitMix, classifier_loss, descend, first_centres, train

DROPOUTS = ["hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout_prob"]
NO_DROPOUT = dict.fromkeys([*DROPOUTS, "dropout", "attention_dropout", "seq_classif_dropout"], 0.0)

CASES = [
    *[(family, "marg-contr", {}) for family in tiny_models.FAMILIES],
    ("bert", "ce", {"optimizer": "sgd", "rate": 0.02, "schedule": "constant", "warmup": 0}),
    ("bert", "center", {"optimizer": "adam", "schedule": "cosine"}),
    ("bert", "marginal", {}),
]


@pytest.mark.parametrize("family, kind, settings", CASES)
def test_a_classifier(buckler, tmp_path, rows, write_rows, family, kind, settings):
    start = tiny_models.write(tmp_path / "start", family, num_labels=3, **NO_DROPOUT)
    model, tokenizer = tiny_models.build(family, num_labels=3, **NO_DROPOUT)
    texts, labels = zip(*rows, strict=True)  # enough tokens for a step to take several passes
    inputs = tokenizer(list(texts), padding=True, return_tensors="pt")
    features = []
    last = getattr(model.classifier, "out_proj", model.classifier)
    last.register_forward_pre_hook(lambda _, given: features.append(given[0]))
    centres = first_centres(3, 36)

    def loss_at(_):
        logits = model(inputs.input_ids, inputs.attention_mask).logits
        return classifier_loss(kind, logits, features.pop(), torch.tensor(labels), centres)

    expected, flags = descend([*model.parameters(), centres], loss_at, **settings)
    data, output = write_rows("train.csv", rows), tmp_path / "tuned"
    assert train(buckler, start, data, output, "--loss", kind, *flags) == pytest.approx(
        expected, abs=1e-4
    )
    assert expected[-1] < expected[0] - 0.05

    head = transformers.AutoModelForSequenceClassification
    _, report = head.from_pretrained(output, output_loading_info=True)
    assert not any(report.values())
    answers = buckler.json("predict", "--model", output, texts=texts[:5])
    assert oracles.distance(answers, "logits", oracles.logits(output, texts[:5])) < 1e-5


def test_bf16_stays_near_fp32_and_is_another_run(sanitized, tmp_path, rows, write_rows):
    start = tiny_models.write(tmp_path / "start", num_labels=3, num_hidden_layers=1, **NO_DROPOUT)
    command = ["train", "--train", write_rows("train.csv", rows[:16]), "--isa", "scalar"]
    command += ["--epochs", 6, "--validation", 0, "--learning-rate", 0.003]

    def losses(precision):
        flags = ["--precision", precision, "--output", tmp_path / precision]
        return [epoch["loss"] for epoch in sanitized.json(*command, "--model", start, *flags)]

    exact, rounded = losses("fp32"), losses("bf16")
    assert rounded == pytest.approx(exact, abs=0.01) and rounded != exact
    assert exact[-1] < exact[0] - 0.05

    command += ["--precision", "bf16", "--output", tmp_path / "fp32"]
    assert "another" in sanitized.run(*command, "--model", start, status=2).stderr
    assert "only encoders" in sanitized.run(*command, "--model", "lstm", status=2).stderr


@pytest.mark.parametrize(
    "kind, channels", [("ce", 140), ("center", 10), ("marginal", 10), ("marg-contr", 10)]
)
def test_a_charcnn(buckler, sanitized, tmp_path, rows, write_rows, kind, channels):
    """The wide one has more columns than one thread takes at a time."""
    model = charcnn_reference.CharCNN(length=204, channels=channels, dense=14, classes=3)
    start = model.save(tmp_path / "start")
    rows = [(text * (1 + i % 7), label) for i, (text, label) in enumerate(rows[:24])]
    texts, labels = zip(*rows, strict=True)
    centres = first_centres(3, 14)

    def loss_at(_):
        return classifier_loss(kind, *model(texts), torch.tensor(labels), centres)

    expected, flags = descend([*model.parameters(), centres], loss_at, rate=0.03 / channels)
    data, output = write_rows("train.csv", rows), tmp_path / "trained"
    losses = train(
        buckler if channels > 10 else sanitized, start, data, output, "--loss", kind, *flags
    )
    assert losses == pytest.approx(expected, abs=1e-3)
    assert expected[-1] < expected[0] - 0.05
    answers = sanitized.json("predict", "--model", output, texts=texts)
    assert oracles.distance(answers, "logits", model(texts)[0].detach()) < 0.02


@pytest.mark.parametrize("kind", ["ce", "center", "marginal", "marg-contr"])
def test_a_charcnn_on_a_table(sanitized, tmp_path, kind):
    table, network = gradient_reference.Table(40, seed=2), gradient_reference.TableNetwork()
    start = network.save(tmp_path / "start")
    centres = first_centres(2, network.shape["dense"])

    def loss_at(_):
        return classifier_loss(kind, *table.seen_by(network)(table.values), table.labels, centres)

    expected, flags = descend([*network.parameters(), centres], loss_at, rate=3e-3)
    data, output = table.write(tmp_path / "train.csv"), tmp_path / "trained"
    losses = train(sanitized, start, data, output, "--loss", kind, *flags)
    assert losses == pytest.approx(expected, abs=1e-3)
    assert expected[-1] < expected[0] - 0.05


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("family", ["bert", "roberta", "albert", "distilbert"])
def test_a_masked_lm(sanitized, tmp_path, write_rows, family, tied):
    settings = {**NO_DROPOUT, "tie_word_embeddings": tied}
    start = tiny_models.write(tmp_path / "start", family, "mlm", **settings)
    model, tokenizer = tiny_models.build(family, "mlm", **settings)
    block = [token for text in tiny_models.SENTENCES for token in tokenizer(text).input_ids]
    assert len(block) <= 128

    def loss_at(step):
        draws = SplitMix(0).stream(DRAW_TARGETS).stream(step)
        maskable = [i for i, token in enumerate(block) if token not in (block[0], block[-1])]
        wanted = (len(maskable) * 15 + 50) // 100
        ids, labels = list(block), [-100] * len(block)
        for seen, i in enumerate(maskable):
            if draws.below(len(maskable) - seen) < wanted:
                wanted, labels[i], tenth = wanted - 1, block[i], draws.below(10)
                if tenth < 9:
                    ids[i] = tokenizer.mask_token_id if tenth < 8 else draws.below(len(tokenizer))
        return model(torch.tensor([ids]), labels=torch.tensor([labels])).loss

    expected, flags = descend(list(model.parameters()), loss_at)
    data = write_rows("train.csv", [(text, "") for text in tiny_models.SENTENCES])
    output = tmp_path / "tuned"
    assert train(sanitized, start, data, output, "--task", "mlm", *flags) == pytest.approx(
        expected, abs=1e-4
    )
    fills = sanitized.json("fill", "--mlm", output, "--top", 20, texts=["a <mask> film"])
    reference = oracles.fill_log_probabilities(output, ["a <mask> film"])
    assert oracles.fill_distance(fills, reference) < 1e-5
