"""A checkpoint that cannot be run gives one line that names the file and the cause."""

import pytest
import tiny_models
from tiny_models import FAMILIES

WEIGHTS = "model.safetensors"
COMMANDS = {
    "classifier": ("predict", "a fine film", "--model"),
    "mlm": ("fill", "a <mask> film", "--mlm"),
    "bare": ("embed", "a fine film", "--model"),
}


def assert_refused(program, head, file, cause, *flags):
    done = program.run(*COMMANDS[head], file.parent, *flags, status=1)
    [line] = done.stderr.splitlines()
    assert f"{file}: " in line
    assert cause in line
    assert done.stdout == ""


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("stored", "wanted", "cause"),
    [
        ("mlm", "classifier", "no classification head"),
        ("bare", "classifier", "no classification head"),
        ("classifier", "mlm", "no masked-LM head"),
    ],
)
def test_a_missing_head(sanitized, tmp_path, family, stored, wanted, cause):
    tiny_models.write(tmp_path, family, stored)
    assert_refused(sanitized, wanted, tmp_path / WEIGHTS, cause)


@pytest.mark.parametrize(
    ("settings", "file", "cause"),
    [
        ({"model_type": "gpt2"}, "config.json", 'model_type "gpt2" is not bert'),
        ({"hidden_act": "swish"}, "config.json", 'activation "swish" is not gelu'),
        ({"position_embedding_type": "relative_key"}, "config.json", '"relative_key" is not'),
        ({"is_decoder": True}, "config.json", "only encoders"),
        ({"num_attention_heads": 5}, "config.json", "5 heads do not divide a width of 36"),
        ({"num_attention_heads": 0}, "config.json", '"num_attention_heads" is 0'),
        ({"hidden_size": "wide"}, "config.json", '"hidden_size" is wide'),
        ({"layer_norm_eps": -1}, "config.json", '"layer_norm_eps" is not a number from 0 to 1'),
        ({"intermediate_size": 151}, WEIGHTS, "dense.weight is [150, 36], expected [151, 36]"),
        ({"max_position_embeddings": 600}, WEIGHTS, "is [512, 36], expected [600, 36]"),
        ({"num_hidden_layers": 4}, WEIGHTS, "layer.3.attention.self.query.weight is missing"),
        ({"architectures": ["BertForTokenClassification"]}, WEIGHTS, "not whole texts"),
    ],
)
def test_a_bad_configuration(sanitized, tmp_path, settings, file, cause):
    tiny_models.write(tmp_path)
    tiny_models.amend(tmp_path / "config.json", **settings)
    assert_refused(sanitized, "classifier", tmp_path / file, cause)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("classifier.weight", lambda t: t[:, 1:], "classifier.weight is [2, 35], expected [n, 36]"),
        ("classifier.bias", lambda t: t[None], "classifier.bias is [1, 2], expected [2]"),
        ("classifier.bias", lambda t: t[0], "classifier.bias is [], expected [2]"),
        ("bert.pooler.dense.weight", lambda t: t.long(), "is not fp32, fp16 or bf16"),
        ("bert.embeddings.word_embeddings.weight", lambda t: t[:4], "has 4 rows"),
    ],
)
def test_a_bad_tensor(sanitized, tmp_path, name, damage, cause):
    with tiny_models.stored_tensors(tiny_models.write(tmp_path)) as tensors:
        tensors[name] = damage(tensors[name]).contiguous()
    assert_refused(sanitized, "classifier", tmp_path / WEIGHTS, cause)


def test_alberts_groups_cannot_multiply_its_layers_past_the_limit(sanitized, tmp_path):
    tiny_models.write(tmp_path, "albert", inner_group_num=2)
    tiny_models.amend(tmp_path / "config.json", num_hidden_layers=129)
    assert_refused(sanitized, "classifier", tmp_path / "config.json", '"inner_group_num" is 2')


def test_training_refuses_a_mask_that_has_no_embedding(sanitized, tmp_path):
    """As when a mask token was added to the tokenizer alone."""
    model, tokenizer = tiny_models.build("bert", "mlm", num_hidden_layers=1)
    rows = len(tokenizer)
    tokenizer.add_special_tokens({"mask_token": "[HIDDEN]"})
    for part in model, tokenizer:
        part.save_pretrained(tmp_path / "start")
    (tmp_path / "train.csv").write_text("text\n" + "what a good movie this is\n" * 20)
    where = ["--train", tmp_path / "train.csv", "--output", tmp_path / "run"]
    done = sanitized.run("train", "--task", "mlm", "--model", tmp_path / "start", *where, status=1)
    assert f"gives id {rows}, but" in done.stderr and f"has {rows} rows" in done.stderr


def test_a_sentence_vector_of_one_number_is_no_sigmoid(sanitized, tmp_path):
    tiny_models.write(tmp_path, "bert", "bare", hidden_size=1, num_attention_heads=1)
    [row] = sanitized.json("embed", "a fine film", "--model", tmp_path)
    assert row["vector"] in ([1], [-1])


def test_an_untied_decoder_must_be_stored(sanitized, tmp_path):
    tiny_models.write(tmp_path, "bert", "mlm")
    tiny_models.amend(tmp_path / "config.json", tie_word_embeddings=False)
    assert_refused(sanitized, "mlm", tmp_path / WEIGHTS, "decoder.weight is missing")


@pytest.mark.parametrize("precision", ["fp32", "int8"])
@pytest.mark.parametrize("head", COMMANDS)
@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_one_nan_among_the_weights(sanitized, tmp_path, family, head, precision):
    """In each kind of matrix: quantizing, softmax and ReLU are all apt to lose a NaN."""
    tiny_models.write(tmp_path, family, head, num_hidden_layers=1)
    with tiny_models.stored_tensors(tmp_path) as tensors:
        sound = dict(tensors)
    unused = ("embeddings", "pooler") if head == "bare" else ("embeddings",)
    for name, matrix in sound.items():
        if matrix.dim() == 2 and not any(part in name for part in unused):
            with tiny_models.stored_tensors(tmp_path) as tensors:
                tensors |= sound | {name: matrix.clone()}
                tensors[name][1, 2] = float("nan")
            print(name)  # shown on failure
            flags = ("--precision", precision)
            assert_refused(sanitized, head, tmp_path / WEIGHTS, "not finite", *flags)
