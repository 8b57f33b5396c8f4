"""The real TextAttack and NLTK, offline: `from textattack_oracle import nltk, textattack`.

Both download data when they first run. Here they are given Debian's WordNet and the data folder's
tagger instead, which are the files that Buckler reads.
"""

import gzip
import hashlib
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import nltk
import transformers  # noqa: F401  It must find its cache before TextAttack moves HF_HOME.

ROOT = Path(__file__).resolve().parents[2]
WORDNET = Path(os.environ.get("WNSEARCHDIR", "/usr/share/wordnet"))
LEXICON = Path(os.environ.get("BUCKLER_DATA", Path.home() / ".cache/buckler/data")) / "lexicon"

# TextAttack imports these for recipes and data sets that we do not compare with.
UNUSED = """bert_score datasets flair flair.data flair.models jieba language_tool_python lemminflect
    Levenshtein num2words OpenHowNet pinyin word2number"""

# Of the 179 words of NLTK's corpora/stopwords/english, sorted, between spaces.
STOP_WORDS_SHA256 = "0c98fde29ffc5a2e6d736e91f1af1d22191952a34501cf24a1e44de651946861"

# NLTK's taggers/universal_tagset/en-ptb.map, for the tagger's tags. The rest are X.
UNIVERSAL_TAGS = {
    "NOUN": "NN NNP NNPS NNS",
    "VERB": "MD VB VBD VBG VBN VBP VBZ",
    "ADJ": "JJ JJR JJS",
    "ADV": "RB RBR RBS WRB",
    "PRON": "PRP PRP$ WP WP$",
    "DET": "DT EX PDT WDT",
    "ADP": "IN",
    "NUM": "CD",
    "CONJ": "CC",
    "PRT": "POS RP TO",
    ".": "# $ '' ( ) , . : ``",
}


def _stop_words() -> list[str]:
    """Buckler's own list, once its sum has shown that it is NLTK's."""
    source = (ROOT / "lexicon/stop_words.c").read_text()
    words: list[str] = (
        re.findall(r"nltk_words\[\] =(.*?);", source, re.S)[0].replace('"', "").split()
    )
    assert hashlib.sha256(" ".join(words).encode()).hexdigest() == STOP_WORDS_SHA256
    return words


def _write(path: Path, lines: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(line + "\n" for line in lines))


def _make_nltk_data(folder: Path) -> None:
    wordnet = shutil.copytree(WORDNET, folder / "corpora/wordnet")
    # NLTK insists on these two, which play no part in finding synonyms.
    _write(wordnet / "lexnames", [f"{number} file{number} 0" for number in range(45)])
    _write(wordnet / "index.sense", [])
    _write(folder / "corpora/stopwords/english", _stop_words())
    _write(
        folder / "taggers/universal_tagset/en-ptb.map",
        [f"{tag}\t{coarse}" for coarse, tags in UNIVERSAL_TAGS.items() for tag in tags.split()],
    )
    tagger = "averaged_perceptron_tagger_eng"
    for packed in LEXICON.glob("pos-perceptron-*.json.gz"):
        name = packed.stem.replace("pos-perceptron-", tagger + ".")
        _write(folder / "taggers" / tagger / name, [gzip.decompress(packed.read_bytes()).decode()])


def _import_textattack(cache: Path) -> Any:
    _write(cache / "post_install_check_3", [])  # its own sign that nothing is left to download
    sys.modules.update({name: mock.MagicMock(__spec__=None) for name in UNUSED.split()})
    with mock.patch.dict(os.environ, TA_CACHE_DIR=str(cache)):
        import textattack
    install = textattack.shared.utils.install
    install.http_get = mock.Mock(side_effect=RuntimeError("TextAttack tried to download"))
    return textattack


_home = tempfile.TemporaryDirectory(prefix="textattack-oracle-")
_make_nltk_data(Path(_home.name) / "nltk")
nltk.data.path[:] = [str(Path(_home.name) / "nltk")]
nltk.download = mock.Mock()  # WordSwapWordNet asks for other languages' wordnets
textattack = _import_textattack(Path(_home.name) / "textattack")


class NeighbourTable(textattack.shared.AbstractWordEmbedding):  # type: ignore[misc, name-defined]
    """A synonym file as TextAttack's `embedding`. Every cosine is 1, as it is to Buckler."""

    def __init__(self, path: Path = LEXICON / "counterfitted-neighbours-top8.tsv.gz") -> None:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            rows = [line.rstrip("\n").split("\t") for line in lines]
        self.neighbours = {word: rest for word, *rest in rows}

    def nearest_neighbours(self, index: str, topn: int) -> list[str]:
        return self.neighbours[index][:topn]

    def word2index(self, word: str) -> str:
        return word

    def get_cos_sim(self, a: str, b: str) -> float:
        return 1.0

    # Words are their own indices, and there are no vectors.
    index2word = word2index
    __getitem__ = get_mse_dist = None
