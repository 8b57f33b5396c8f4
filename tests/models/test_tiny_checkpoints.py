"""Small random checkpoints of each architecture against transformers, in fp32."""

import oracles
import pytest
import safetensors.torch
import tiny_models
import torch
from tiny_models import FAMILIES, SENTENCES

TOLERANCE = 1e-5
TEXTS = [*SENTENCES, "", "?!", "Žižek's crème brûlée", " ".join(SENTENCES * 3), "good " * 600]
GAPS = ["<mask>", "a <mask> film", "<mask> and dull", "a fine <mask>.", "a <mask>" + " good" * 600]


@pytest.fixture(scope="module")
def isas(sanitized):
    refusal = sanitized.run("predict", "--isa", "none", "text", status=2).stderr
    names = refusal.split("which has: ")[1].split("\n")[0].split(", ")
    assert "scalar" in names
    return names


def logit_error(program, folder, *flags, texts=TEXTS, **settings):
    rows = program.json("predict", "--model", folder, *flags, texts=texts)
    return oracles.distance(rows, "logits", oracles.logits(folder, texts, **settings))


def fill_error(program, folder, *flags, texts=GAPS, **settings):
    expected = oracles.fill_log_probabilities(folder, texts, **settings)
    rows = program.json("fill", "--mlm", folder, "--top", expected.shape[1], *flags, texts=texts)
    return oracles.fill_distance(rows, expected)


def vector_error(program, folder, *flags, limit=None):
    rows = program.json("embed", "--model", folder, *flags, texts=TEXTS)
    return oracles.distance(rows, "vector", oracles.sentence_vectors(folder, TEXTS, limit))


ERRORS = {"classifier": logit_error, "mlm": fill_error, "bare": vector_error}


@pytest.mark.parametrize("head", ERRORS)
@pytest.mark.parametrize("family", FAMILIES)
def test_each_head_on_each_instruction_set(buckler, sanitized, isas, tmp_path, family, head):
    tiny_models.write(tmp_path, family, head)
    assert ERRORS[head](sanitized, tmp_path) < TOLERANCE
    for isa in isas:
        assert ERRORS[head](buckler, tmp_path, "--isa", isa) < TOLERANCE, isa


@pytest.mark.parametrize("head", ERRORS)
def test_bf16_is_near_where_it_exists_and_refused_elsewhere(sanitized, tmp_path, head):
    tiny_models.write(tmp_path, "bert", head)
    flags = ["--precision", "bf16", "--isa"]
    assert TOLERANCE < ERRORS[head](sanitized, tmp_path, *flags, "scalar") < 0.05
    done = sanitized.run("embed", "--model", tmp_path, *flags, "blas", "a", status=1)
    assert "blas has no bf16" in done.stderr


@pytest.mark.parametrize("head", ERRORS)
@pytest.mark.parametrize(("layers", "groups", "inner"), [(4, 2, 2), (5, 3, 1), (1, 1, 3)])
def test_albert_with_groups_and_inner_layers(sanitized, tmp_path, head, layers, groups, inner):
    shape = {"num_hidden_layers": layers, "num_hidden_groups": groups, "inner_group_num": inner}
    tiny_models.write(tmp_path, "albert", head, **shape)
    assert ERRORS[head](sanitized, tmp_path) < TOLERANCE


@pytest.mark.parametrize("head", ERRORS)
def test_a_single_layer_is_both_first_and_last(sanitized, tmp_path, head):
    tiny_models.write(tmp_path, "bert", head, num_hidden_layers=1)
    assert ERRORS[head](sanitized, tmp_path) < TOLERANCE


@pytest.mark.parametrize("family", FAMILIES)
def test_untied_decoder(sanitized, tmp_path, family):
    tiny_models.write(tmp_path, family, "mlm", tie_word_embeddings=False)
    names = safetensors.torch.load_file(tmp_path / "model.safetensors")
    assert any(name.endswith(("decoder.weight", "vocab_projector.weight")) for name in names)
    assert fill_error(sanitized, tmp_path) < TOLERANCE


def test_layer_norms_named_gamma_and_beta(sanitized, tmp_path):
    tiny_models.write(tmp_path, "bert", "mlm")
    expected = oracles.fill_log_probabilities(tmp_path, GAPS)
    with tiny_models.stored_tensors(tmp_path) as tensors:
        for name in [name for name in tensors if "LayerNorm" in name]:
            tensors[name.replace(".weight", ".gamma").replace(".bias", ".beta")] = tensors.pop(name)
        assert "cls.predictions.transform.LayerNorm.gamma" in tensors
    rows = sanitized.json("fill", "--mlm", tmp_path, "--top", 50, texts=GAPS)
    assert oracles.fill_distance(rows, expected) < TOLERANCE


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_weights_are_computed_in_fp32(sanitized, tmp_path, dtype):
    tiny_models.write(tmp_path, "roberta", "mlm")
    with tiny_models.stored_tensors(tmp_path) as tensors:
        tensors |= {name: tensor.to(dtype) for name, tensor in tensors.items()}
    assert fill_error(sanitized, tmp_path) < TOLERANCE


@pytest.mark.parametrize("family", FAMILIES)
def test_sentence_vectors_ignore_a_stored_head(sanitized, tmp_path, family):
    tiny_models.write(tmp_path, family, "classifier")
    assert vector_error(sanitized, tmp_path) < TOLERANCE


def test_sentence_vectors_obey_the_sentence_limit(sanitized, tmp_path):
    tiny_models.write(tmp_path, "bert", "bare")
    (tmp_path / "sentence_bert_config.json").write_text('{"max_seq_length": 16}')
    assert vector_error(sanitized, tmp_path, limit=16) < TOLERANCE


@pytest.mark.parametrize("family", ["roberta", "xlm-roberta"])
def test_a_literal_pad_token_takes_no_position(sanitized, tmp_path, family):
    tiny_models.write(tmp_path, family)
    texts = ["a <pad> fine<pad><pad> film", "<pad>", "a fine film"]
    assert sanitized.json("tokenize", "--model", tmp_path, texts[0])[0]["ids"].count(1) == 3
    assert logit_error(sanitized, tmp_path, texts=texts) < TOLERANCE


def test_roberta_positions_restart_for_each_text_and_stay_in_the_table(sanitized, tmp_path):
    tiny_models.write(tmp_path, "roberta")
    texts = ["not bad", "a fine film", "good " * 600]
    assert logit_error(sanitized, tmp_path, texts=texts) < TOLERANCE
    rows = sanitized.json("predict", "--model", tmp_path, texts=texts)
    assert [row["truncated"] for row in rows] == [False, False, True]
    ids = sanitized.json("tokenize", "--model", tmp_path, texts[2])[0]["ids"]
    assert (len(ids), ids[-1]) == (512, 2)


def test_a_short_position_table_overrules_the_tokenizer(sanitized, tmp_path):
    tiny_models.write(tmp_path, "roberta", max_position_embeddings=20)
    expected = oracles.logits(tmp_path, TEXTS)
    tiny_models.amend(tmp_path / "tokenizer_config.json", model_max_length=512)
    rows = sanitized.json("predict", "--model", tmp_path, texts=TEXTS)
    assert oracles.distance(rows, "logits", expected) < TOLERANCE


@pytest.mark.parametrize("head", ["classifier", "mlm"])
@pytest.mark.parametrize(
    ("family", "key", "right", "wrong"),
    [
        ("bert", "layer_norm_eps", 1e-12, 1e-5),
        ("bert", "layer_norm_eps", 1e-5, 1e-12),
        ("bert", "hidden_act", "gelu", "gelu_new"),
        ("bert", "hidden_act", "gelu_new", "gelu"),
        ("roberta", "hidden_act", "gelu_new", "gelu"),
        ("albert", "hidden_act", "gelu", "gelu_new"),
        ("distilbert", "activation", "relu", "gelu"),
    ],
)
def test_epsilon_and_activation_are_the_configured(
    sanitized, tmp_path, head, family, key, right, wrong
):
    tiny_models.write(tmp_path, family, head, num_labels=20, **{key: right})
    assert ERRORS[head](sanitized, tmp_path) < TOLERANCE
    assert ERRORS[head](sanitized, tmp_path, **{key: wrong}) > 2 * TOLERANCE
