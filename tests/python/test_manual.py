"""The examples of docs/python.md, in order."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import buckler

MANUAL = Path(__file__).parents[2] / "docs/python.md"
FIRST, *REST = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)


def test_the_first_example_with_the_default_models(monkeypatch):
    monkeypatch.delenv("HF_HUB_OFFLINE")
    names = {}
    exec(FIRST, names)
    assert names["verdict"].repaired_label == 1


@pytest.mark.filterwarnings("ignore:epoch")
def test_the_others_with_small_ones(data, victim, mlm, texts, tmp_path, monkeypatch):
    import textattack_oracle  # noqa: F401  It keeps TextAttack offline.

    monkeypatch.chdir(tmp_path)
    shutil.copytree(victim, "my-model")
    shutil.copytree(mlm, buckler.models.DEFAULT_MLM)  # a folder comes before a name
    texts = texts + [f"{text} today" for text in texts[:20]]
    labels = buckler.Victim(victim).predict(texts).label_names
    pd.DataFrame({"text": texts, "label": labels}).to_csv("test.csv")
    names = {}
    for example in REST:
        exec(example, names)
    assert names["verdicts"] and names["detector"].threshold and len(names["fates"]) == len(texts)
