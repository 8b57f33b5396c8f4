import charcnn_reference
import oracles
import pytest
import tiny_models

TEXTS = ["", "a", "Not BAD, café 日本\n", "not bad", "not sad", "x" * 2000, *tiny_models.SENTENCES]
TEXTS.append(" ".join(tiny_models.SENTENCES * 9))


@pytest.mark.parametrize("length", [123, 200, 1014])
def test_merged_windows_give_the_textbook_logits(sanitized, tmp_path, length):
    model = charcnn_reference.CharCNN(length, channels=20, dense=14, classes=3)
    folder = model.save(tmp_path / "model")
    answers = sanitized.json("predict", "--model", folder, texts=TEXTS)
    assert oracles.distance(answers, "logits", model(TEXTS)[0].detach()) < 1e-5
    assert [answer["truncated"] for answer in answers] == [len(text) > length for text in TEXTS]

    alone = sanitized.json("predict", "--model", folder, "--threads", 1, texts=TEXTS[4:5])
    assert alone == answers[4:5]


def test_a_nan_is_refused_though_the_text_never_meets_it(sanitized, tmp_path):
    model = charcnn_reference.CharCNN(123, 8, 8, 2)
    for layer in [*(f"conv{i}" for i in range(1, 7)), "dense1", "dense2"]:
        folder = model.save(tmp_path / layer)
        with tiny_models.stored_tensors(folder) as tensors:
            tensors[f"{layer}.weight"] = tensors[f"{layer}.weight"].clone()
            tensors[f"{layer}.weight"][-1, -1] = float("nan")
        error = sanitized.run("predict", "--model", folder, "a", status=1).stderr
        assert "model.safetensors: the model's weights are not finite" in error


def test_it_can_be_guarded(sanitized, tmp_path):
    victim = charcnn_reference.CharCNN(123, 8, 8, 2).save(tmp_path / "victim")
    mlm = tiny_models.write(tmp_path / "mlm", "bert", "mlm")
    [verdict] = sanitized.json("detect", "--victim", victim, "--mlm", mlm, texts=["a dull film"])
    assert verdict["checked_words"] == 3 and 0 <= verdict["score"] <= 1


@pytest.mark.parametrize(
    "change, words",
    [({"format": 2}, "a later Buckler"), ({"length": 122}, '"length"'), ({"dense": 9}, "dense1")],
)
def test_a_wrong_configuration_is_named(sanitized, tmp_path, change, words):
    folder = charcnn_reference.CharCNN(123, 8, 8, 2).save(tmp_path / "model")
    tiny_models.amend(folder / "config.json", **change)
    assert words in sanitized.run("predict", "--model", folder, "a text", status=1).stderr
