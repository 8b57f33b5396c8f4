"""Where the models and their exports are."""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tokenizers
from huggingface_hub import try_to_load_from_cache

VICTIM = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MLM = "FacebookAI/roberta-base"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
DISTILBERT = "distilbert/distilbert-base-uncased"
BERT = "google-bert/bert-base-uncased"

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "buckler/bench"
BERT_VICTIM = CACHE / "bert-base-classifier"


def model_file(model: str, name: str) -> Path:
    """A file of a folder, or of a hub model that is in the cache."""
    if Path(model).is_dir():
        return Path(model, name)
    found = try_to_load_from_cache(model, name)
    if not isinstance(found, str):
        raise FileNotFoundError(f"{model}: no {name} in the cache")
    return Path(found)


def read_config(model: str) -> Any:
    return json.loads(model_file(model, "config.json").read_text())


def cached(path: Path, write: Callable[[Path], object]) -> Path:
    """A file or folder that `write` makes once, and that appears only when it is whole."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as drafts:
            draft = Path(drafts, path.name)
            write(draft)
            draft.rename(path)
    return path


def exported(release: str, model: str, form: str, write: Callable[[Path], object]) -> Path:
    """A model in one of a peer's forms. Each release of the peer gets its own."""
    return cached(CACHE / release / f"{Path(model).name}.{form}", write)


def load_tokenizer(model: str) -> tokenizers.Tokenizer:
    """The one that transformers builds. It cuts a text to 512 tokens, and does not pad."""

    def write(path: Path) -> None:
        import transformers

        transformers.AutoTokenizer.from_pretrained(model).backend_tokenizer.save(str(path))

    path = exported(f"tokenizers-{tokenizers.__version__}", model, "json", write)
    tokenizer = tokenizers.Tokenizer.from_file(str(path))
    tokenizer.enable_truncation(512)
    tokenizer.no_padding()
    return tokenizer
