"""Inputs, errors, lifetimes, threads, signals and progress."""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import buckler


def run_script(script, *args):
    path = {"PYTHONPATH": str(Path(buckler.__file__).parent.parent)}
    command = [sys.executable, "-W", "ignore", "-c", script, *args]
    done = subprocess.run(command, env=os.environ | path, capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.fixture(scope="module")
def model(victim):
    return buckler.Victim(victim)


@pytest.fixture
def uses(model, victim, mlm, embedder, tmp_path):
    """Each long call, as a function of texts and `progress`."""

    def labels(texts):
        return [i % 2 for i in range(len(texts))]

    fgsm, filler = buckler.GradientAttack("fgsm", 0.1), buckler.MaskedLM(mlm)
    return {
        "predict": model.predict,
        "embed": buckler.Embedder(embedder).embed,
        "fill": lambda texts, **rest: filler.fill([f"<mask> {text}" for text in texts], **rest),
        "detect": buckler.Detector(model, "mlmd", mlm=filler).detect,
        "calibrate": buckler.Detector(model, mlm=filler).calibrate,
        "attack": buckler.Attacker(model, "pruthi").attack,
        "fgsm": lambda texts, **rest: fgsm.attack(model, texts, labels(texts), **rest),
        "train": lambda texts, **rest: buckler.train(
            victim, texts, labels(texts), output=tmp_path / "run", epochs=1000, patience=0, **rest
        ),
    }


def test_the_forms_of_texts(model, texts, uses):
    expected = model.predict(texts).logits
    shuffled_index = pd.Series(texts, index=range(len(texts), 0, -1))
    for form in (tuple(texts), iter(texts), np.array(texts), shuffled_index):
        assert np.array_equal(model.predict(form).logits, expected)
    assert np.array_equal(model.predict(texts[0]).logits, expected[:1])
    assert model.predict([]).logits.shape == (0, 2)
    assert [len(uses[name]([])) for name in ("embed", "fill", "detect", "attack")] == [0] * 4
    assert [len(uses[name]("a good film")) for name in ("embed", "detect", "attack")] == [1] * 3


@pytest.mark.parametrize(
    ("given", "kind", "complaint"),
    [
        (["fine", float("nan")], TypeError, "text 2: found a float"),
        ([("a", "pair"), "and not"], TypeError, "text 1: found a tuple"),
        (b"bytes", TypeError, "found a bytes"),
        ({"in", "any order"}, TypeError, "found a set"),
        ({"text": ["fine"]}, TypeError, "found a dict"),
        (pd.DataFrame({"text": ["fine"]}), TypeError, "found a DataFrame"),
        (["fine", "ab\ud800"], buckler.InputError, "text 2: found a lone surrogate at index 2"),
        (["fine", "o" * (2**24 + 1)], buckler.InputError, "text 2"),
    ],
    ids=range(8),
)
def test_bad_texts(model, given, kind, complaint):
    with pytest.raises(kind, match=complaint):
        model.predict(given)


def test_labels_are_names_or_indexes(model):
    attack = buckler.Attacker(model, "deepwordbug").attack
    forms = ["good", "BAD", 1, np.int64(0), 1.0, True, None, float("nan"), pd.NA, ""]
    assert [r.true_label for r in attack(["a film"] * 10, forms)] == [1, 0, 1, 0, 1, 1] + [None] * 4
    assert [attack("a film", label)[0].true_label for label in ("good", 0)] == [1, 0]
    with pytest.raises(buckler.InputError, match=r"text 2: the label '2' .* \(bad, good\)"):
        attack(["a", "b"], [1, 2])
    with pytest.raises(buckler.InputError, match="found 1 labels for 2 texts"):
        attack(["a", "b"], [1])


@pytest.mark.parametrize(
    ("classes", "answer", "index"),
    [
        (["1.0", "2.0"], 1, 0),
        (["1", "0"], True, 0),
        (["-1", "1"], True, 1),
        (["bad", "good"], " Good ", 1),
        (["bad", "good"], "1.0", 1),
    ],
)
def test_a_label_goes_by_its_meaning(classes, answer, index):
    victim = buckler.Victim.wrap(lambda _: [answer], classes=classes, returns="labels")
    assert victim.predict("a film").labels.tolist() == [index]


@pytest.mark.parametrize(
    ("stray", "complaint"),
    [(-1, "'-1'"), (3, "'3'"), (0.5, "'0.5'"), ("n/a", "'n/a'"), (pd.NA, "text 3"), ("", "text 3")],
)
def test_a_stray_label_does_not_become_a_class(stray, complaint, tmp_path):
    with pytest.raises(buckler.InputError, match=complaint):
        buckler.train("lstm", ["a", "b", "c"], [0, 1, stray], output=tmp_path / "run")


def test_bad_options(model, mlm, texts, tmp_path):
    (tmp_path / "config.json").write_text("{")
    usage, pwws = buckler.UsageError, (model, "pwws")
    rows = {"model": "lstm", "texts": texts, "labels": [0, 1] * 20, "output": tmp_path / "run"}
    for use, kind, complaint in [
        (lambda: buckler.Victim(tmp_path), buckler.FormatError, "config.json"),
        (lambda: buckler.Victim("a\0b"), usage, "NUL"),
        (lambda: buckler.Victim(len), TypeError, "Victim.wrap"),
        (lambda: buckler.Victim(model.name, thread=1), TypeError, "'thread'"),
        (lambda: buckler.Victim(model.name, precision="fp16"), usage, "fp16"),
        (lambda: buckler.Detector("never/opened", "magic"), usage, ", ".join(buckler.methods())),
        (lambda: buckler.Detector(model, guard=tmp_path / "none"), OSError, "none"),
        (lambda: buckler.Detector(model, mlm=model), TypeError, "expected a MaskedLM"),
        (lambda: buckler.Detector(model, "mlmd-m").calibrate(texts, attacks=[]), usage, "nothing"),
        (lambda: buckler.Detector(model, "wdr").detect("a"), usage, "with `attacks`, and `guard`"),
        (lambda: buckler.Attacker(model, "magic"), ValueError, [*buckler.recipes()][-1]),
        (lambda: buckler.Attacker(*pwws, query_budget=0), usage, "0 for query_budget"),
        (lambda: buckler.Attacker(*pwws, seed=-1), usage, "-1 for seed"),
        (lambda: buckler.Attacker(*pwws, min_confidence="x"), TypeError, "for min_confidence"),
        (lambda: buckler.Attacker(*pwws, guard="guard.json"), TypeError, "expected a Detector"),
        (lambda: buckler.MaskedLM(mlm).fill("no mask"), buckler.InputError, "text 1"),
        (lambda: buckler.train(**rows, masked_lm=True), TypeError, "'masked_lm'"),
        (lambda: buckler.train(**rows, attack_share=1), usage, "names no recipe"),
        (lambda: buckler.train(**rows | {"labels": None}), usage, "expected labels"),
        (lambda: buckler.train(**rows | {"labels": [0, None] * 20}), buckler.Error, "class|label"),
        (lambda: pickle.dumps(model), TypeError, "open them in each process"),
    ]:
        with pytest.raises(kind, match=complaint):
            use()


def test_handles_close_after_what_depends_on_them_even_in_a_cycle(mlm, texts):
    class Service:
        def __init__(self):
            self.detector = buckler.Detector(self.score, "mlmd", mlm=mlm, threshold=0.1)

        def score(self, given):
            return [[len(text) % 2 - 1, -0.5] for text in given]

    service, closed = Service(), []
    attacker = buckler.Attacker(service.detector.victim, "deepwordbug", guard=service.detector)
    expected = attacker.attack(texts)
    owners = [attacker, attacker.guard, attacker.guard.mlm, attacker.victim]
    for owner in owners:
        weakref.finalize(owner._handle, closed.append, type(owner).__name__)
    service.detector.calibrate(texts[:20])
    service.attacker = attacker
    del service, owners, owner
    gc.collect()
    assert closed == [] and attacker.attack(texts) == expected
    del attacker
    gc.collect()
    assert closed[:2] == ["Attacker", "Detector"] and set(closed[2:]) == {"MaskedLM", "Victim"}


def test_threads_share_a_detector(victim, mlm, texts):
    expected = buckler.Detector(victim, "mlmd", mlm=mlm).detect(texts)
    with ThreadPoolExecutor(4) as pool:
        verdicts = pool.map(buckler.Detector(victim, "mlmd", mlm=mlm).detect, texts)
        assert [verdict for [verdict] in verdicts] == expected


@pytest.mark.filterwarnings("ignore:epoch")
def test_ctrl_c_stops_every_long_call(uses, texts):
    """The signal comes from a thread, which can run only because the call has let go of the GIL."""
    many = [f"{i} {text} " * 6 for i in range(250) for text in texts]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        for name, use in uses.items():
            began, reports = threading.Event(), []

            def interrupt(began=began):
                began.wait()
                os.kill(os.getpid(), signal.SIGINT)

            def watch(_, done, total, began=began, reports=reports):
                reports.append(done < total)
                began.set()

            threading.Thread(target=interrupt, daemon=True).start()
            with pytest.raises(KeyboardInterrupt):
                use(many, progress=watch)
            assert reports and all(reports), name
    finally:
        sys.setswitchinterval(interval)


def test_progress_is_drawn_only_where_it_is_wanted(model, texts, capsys, monkeypatch):
    def drawn(**options):
        model.predict(texts, **options)
        return f"/{len(texts)}" in capsys.readouterr().err

    assert not drawn() and drawn(progress=True)
    monkeypatch.setattr("buckler._progress._QUIET_SECONDS", -1)
    assert not drawn()
    with monkeypatch.context() as notebook:
        notebook.setitem(sys.modules, "ipykernel", sys)
        assert drawn() and not drawn(progress=False)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert drawn()


@pytest.mark.filterwarnings("ignore:epoch")
def test_a_training_run_that_its_callback_stops_resumes(victim, texts, tmp_path):
    def train(folder, **rest):
        rows = (texts, [0, 1] * 20)
        return buckler.train(victim, *rows, classes=["no", "yes"], output=folder, epochs=3, **rest)

    with pytest.raises(ZeroDivisionError):
        train(tmp_path / "stopped", on_epoch=lambda _: 1 / 0)
    assert len((tmp_path / "stopped/metrics.jsonl").read_text().splitlines()) == 1
    resumed, whole = train(tmp_path / "stopped"), train(tmp_path / "whole")
    assert [(e.epoch, e.loss) for e in resumed] == [(e.epoch, e.loss) for e in whole]
    assert buckler.Victim(tmp_path / "stopped").label_names == ("no", "yes")


@pytest.mark.parametrize("modules", ["buckler, torch", "torch, buckler"])
def test_it_works_beside_torch_and_after_a_fork(victim, modules):
    script = f"""if True:
        import multiprocessing, sys, {modules}

        def logits(threads):
            texts = [f"a good film {{i}}" for i in range(300)]
            return buckler.Victim(sys.argv[1], threads=threads).predict(texts).logits.tolist()

        torch.set_num_threads(2)
        assert torch.ones(10**6).sum() == 10**6
        assert logits(2) == logits(1)
        assert torch.ones(10**6).sum() == 10**6
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(logits, [2]).get(60) == logits(2)
    """
    run_script(script, victim)
