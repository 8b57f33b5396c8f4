"""Pipelines, estimators and functions as victims; and a victim as TextAttack's model."""

import threading
import time
import traceback

import numpy as np
import pytest
import tiny_models
import torch
import transformers
from mock_classifiers import MockClassifier, toolkit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import buckler


def chance(texts):
    return np.array([0.9 if "good" in text.split() else 0.2 for text in texts])


def chances(texts):
    return np.stack([1 - chance(texts), chance(texts)], axis=1)


def fit(classifier, texts, labels):
    return make_pipeline(CountVectorizer(), classifier).fit(texts, labels)


def test_a_pipeline_is_attacked_and_guarded_as_its_checkpoint_is(victim, mlm, texts):
    wrapped = buckler.Victim.wrap(transformers.pipeline("text-classification", str(victim)))
    native = buckler.Victim(victim, precision="fp32")
    assert wrapped.label_names == native.label_names
    some = [*texts[:6], "good " * 100]
    assert np.allclose(wrapped.predict(some).logits, native.predict(some).logits, atol=1e-5)

    def outcomes(model):
        results = buckler.Attacker(model, "deepwordbug").attack(texts[:6])
        attacked = [result.perturbed_text for result in results if result.successful]
        masked_lm = buckler.MaskedLM(mlm, precision="fp32")
        verdicts = buckler.Detector(model, "mlmd", mlm=masked_lm).detect(attacked)
        return [result.status for result in results], verdicts

    statuses, verdicts = outcomes(wrapped)
    assert verdicts and (statuses, verdicts) == outcomes(native)


def test_a_server_is_a_victim_whose_secrets_stay_out_of_sight(victim, texts):
    with MockClassifier(toolkit(transformers.pipeline("text-classification", str(victim)))) as mock:
        remote = buckler.Victim.connect(f"{mock.url}/?key=secret", token="letmein", batch=3)
        mock.calls.clear()
        logits = remote.predict(texts[:6]).logits
        sent = [(c.headers["Authorization"], len(c.body["inputs"])) for c in mock.calls]
        [result] = buckler.Attacker(mock.url, "deepwordbug").attack(texts[0])
    assert sent == [("Bearer letmein", 3)] * 2 and repr(remote) == f"Victim('{mock.url}/')"
    assert np.allclose(logits, buckler.Victim(victim).predict(texts[:6]).logits, atol=1e-5)
    assert result.edits == buckler.Attacker(victim, "deepwordbug").attack(texts[0])[0].edits
    with pytest.raises(buckler.UsageError, match="Victim.connect"):
        buckler.Victim(mock.url)


def test_pipelines_with_independent_outputs(texts, tmp_path):
    folder = tiny_models.write(tmp_path, num_hidden_layers=1, id2label={0: "toxic"})
    pipeline = transformers.pipeline("text-classification", str(folder))
    wrapped = buckler.Victim.wrap(pipeline)
    assert wrapped.label_names == ("not toxic", "toxic")
    expected = [answer["score"] for answer in pipeline(texts[:4])]
    assert np.allclose(wrapped.predict(texts[:4]).probabilities[:, 1], expected, atol=1e-5)
    pipeline.model.config.problem_type = "multi_label_classification"
    with pytest.raises(buckler.UsageError, match="multi-label"):
        buckler.Victim.wrap(pipeline)


@pytest.mark.parametrize("classes", [["ham", "spam"], [-1, 1], [1.0, 2.0, 3.0], [False, True]])
@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC])
def test_an_estimator_keeps_its_own_labels(mlm, texts, kind, classes):
    model = fit(kind(), texts, (classes * 20)[:40])
    answers = model.predict(texts)
    victim = buckler.Victim.wrap(model)
    predictions = victim.predict(texts)
    assert np.array_equal(model.classes_[predictions.labels], answers)
    if kind is LogisticRegression:
        assert np.allclose(predictions.probabilities, model.predict_proba(texts), atol=1e-6)

    results = buckler.Attacker(victim, "deepwordbug").attack(texts, answers)
    fooled = model.predict([result.perturbed_text for result in results]) != answers
    assert fooled.any() and [result.successful for result in results] == fooled.tolist()
    detector = buckler.Detector(victim, mlm=mlm)
    assert detector.calibrate([*texts, *map(str.upper, texts)], 0.2).threshold == detector.threshold


def test_what_a_model_says_of_itself_cannot_be_contradicted(texts):
    model = fit(LogisticRegression(), texts, ["ham", "spam"] * 20)
    assert buckler.Victim.wrap(model, classes=["no", "yes"]).label_names == ("no", "yes")
    with pytest.raises(buckler.UsageError, match=r"order is \['ham', 'spam'\]"):
        buckler.Victim.wrap(model, classes=["Spam", "Ham"])
    with pytest.raises(buckler.UsageError, match="the model gives probabilities"):
        buckler.Victim.wrap(model, returns="logits")
    with pytest.raises(TypeError, match="found a set"):
        buckler.Victim.wrap(chances, classes={"ham", "spam"})


def test_labels_alone_are_guarded_and_attacked_with_a_warning(texts):
    model = fit(LogisticRegression(), texts, ["ham", "spam"] * 20)
    verdicts = buckler.Detector(model.predict, "mlmd-m").detect(texts)
    assert verdicts == buckler.Detector(model.predict_proba, "mlmd-m").detect(texts)
    with pytest.raises(buckler.UsageError, match="only labels"):
        _ = buckler.Victim.wrap(model.predict).predict(texts).probabilities

    with pytest.warns(buckler.DepartureWarning, match="labels alone"):
        attacker = buckler.Attacker(model.predict, "deepwordbug")
    successes = [result for result in attacker.attack(texts) if result.successful]
    assert successes
    for result in successes:
        before, after = model.predict([result.original_text, result.perturbed_text])
        assert before != after and result.changed_words == 1


@pytest.mark.parametrize(
    ("function", "told"),
    [
        (chances, {}),
        (lambda texts: chances(texts).tolist(), {}),
        (lambda texts: np.log(chances(texts)) + 3, {}),
        (lambda texts: torch.tensor(chances(texts), requires_grad=True).log(), {}),
        (lambda texts: np.asfortranarray(chances(texts)), {"returns": "probabilities"}),
        (chance, {"returns": "probabilities"}),
        (lambda texts: np.log(chance(texts) / (1 - chance(texts)))[:, None], {"returns": "logits"}),
    ],
)
def test_the_forms_of_scores(function, told):
    texts = ["a good film", "a dull\0film", ""]
    victim = buckler.Victim.wrap(function, **told)
    assert np.allclose(victim.predict(texts).probabilities, chances(texts), atol=1e-6)


@pytest.mark.parametrize(
    ("answer", "told", "complaint"),
    [
        ([0.5, 0.5], {}, "say what they are"),
        ([[0.9, 0.7], [0.1, 0.2]], {}, "say what they are"),
        ([[90, 10], [25, 75]], {}, "say what they are"),
        ([0, 1], {}, "list them all"),
        ([[0, 1]], {"classes": 2, "returns": "logits"}, r"shape \(1, 2\), expected \(2, 2\)"),
        ([[0, 1, 2]] * 2, {"classes": 2, "returns": "logits"}, r"shape \(2, 3\)"),
        ([[0, np.nan]] * 2, {"returns": "logits"}, "nan among its logits"),
        ([[-1, 2]] * 2, {"returns": "probabilities"}, "-1.0 among its probabilities"),
        (["a", "c"], {"classes": ["a", "b"]}, "'c' is none of the classes"),
        ([0], {"classes": 2}, "1 labels for 2 texts"),
        ([0, None], {"classes": 2}, "the label -1"),
        ([0, 1], {"returns": "odds"}, "found 'odds' for returns"),
    ],
)
def test_wrong_answers_are_named(answer, told, complaint):
    with pytest.raises(buckler.Error, match=complaint):
        buckler.Victim.wrap(lambda _: answer, **told).predict(["one", "two"])


@pytest.mark.parametrize("problem", [KeyError("mine"), SystemExit(3), KeyboardInterrupt()])
def test_an_exception_comes_out_as_itself(mlm, texts, problem, capfd):
    threads = set()

    def picky(given):
        threads.add(threading.current_thread())
        if not set(given) <= set(texts):
            raise problem
        return chances(given)

    victim = buckler.Victim.wrap(picky, classes=2, returns="probabilities")
    labels_only = buckler.Victim.wrap(lambda t: picky(t).argmax(1), classes=2, returns="labels")
    with pytest.warns(buckler.DepartureWarning):
        nested = buckler.Attacker(labels_only, "pruthi")
    detector = buckler.Detector(victim, "mlmd", mlm=mlm)
    for use in (buckler.Attacker(victim, "pruthi").attack, nested.attack, detector.calibrate):
        with pytest.raises(type(problem)) as caught:
            use(texts)
        assert caught.value is problem and "picky" in traceback.format_tb(caught.tb)[-1]
    assert np.allclose(victim.predict(texts).probabilities, chances(texts))
    assert threads == {threading.current_thread()} and capfd.readouterr().err == ""


def test_a_guards_function_stays_on_the_calling_thread(victim, texts):
    threads = set()

    def slow(given):
        threads.add(threading.get_ident())
        time.sleep(0.001)
        return chances(given)

    guard = buckler.Detector(slow, "mlmd-m", threshold=0.5)
    attacker = buckler.Attacker(buckler.Victim(victim, threads=2), "deepwordbug", guard=guard)
    assert any(result.guard_queries for result in attacker.attack(texts))
    assert threads == {threading.get_ident()}


def test_a_guard_file_needs_a_named_victim(texts, tmp_path):
    guard = tmp_path / "guard.json"
    with pytest.raises(buckler.UsageError, match="give Victim.wrap a name"):
        buckler.Detector(chances, "max-prob").calibrate(texts, output=guard)
    first, second = (buckler.Victim.wrap(chances, name=name) for name in ("first", "second"))
    calibration = buckler.Detector(first, "max-prob").calibrate(texts, output=guard)
    assert buckler.Detector(first, guard=guard).threshold == calibration.threshold
    with pytest.raises(buckler.Error, match="guard.json"):
        buckler.Detector(second, guard=guard)


def test_textattack_finds_through_the_wrapper_what_buckler_finds(data, victim, texts, tmp_path):
    from textattack_oracle import textattack  # isort: skip  # first: it keeps TextAttack offline
    from buckler.textattack import ModelWrapper  # isort: skip

    attack = textattack.attack_recipes.PWWSRen2019.build(ModelWrapper(victim))
    ours = buckler.Attacker(victim, "pwws").attack(texts[::4])
    theirs = [attack.attack(result.original_text, result.true_label) for result in ours]
    assert any(result.successful for result in ours)
    assert [r.perturbed_text() for r in theirs] == [r.perturbed_text for r in ours]

    head = {"num_labels": 3, "problem_type": "multi_label_classification"}
    one_of_three = buckler.Victim(tiny_models.write(tmp_path, **head), label=2)
    yes = one_of_three.predict(texts).probabilities[:, 2]
    assert np.array_equal(ModelWrapper(one_of_three)(texts), np.stack([1 - yes, yes], axis=1))
