"""The lexicons beside NLTK, TextAttack and NumPy."""

import gzip
import inspect
import os
import random
import re
import sys

import numpy as np
import pytest
from corpora import awkward_texts, lines_of, real_texts

UNIVERSAL = "NOUN VERB ADJ ADV PRON DET ADP NUM CONJ PRT . X".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def look_up(sanitized):
    """The fields that look_up.c answers to each of `lines`."""
    program = sanitized.beside("tests/lexicon/look_up")

    def run(*args, lines, env=None):
        done = program.run(*args, stdin="".join(line + "\n" for line in lines).encode(), env=env)
        answers = [line.split("\t")[:-1] for line in done.stdout.split("\n")[:-1]]
        assert len(answers) == len(lines)
        return answers

    return run


@pytest.fixture(scope="module")
def oracle(data):
    import textattack_oracle

    return textattack_oracle


@pytest.fixture(scope="module")
def sentences(data, oracle):
    """Real texts, split as attacks split them."""
    split = oracle.textattack.shared.utils.words_from_text
    return [words[:60] for text in real_texts(data, 2000) if (words := split(text))]


@pytest.fixture(scope="module")
def words(sentences):
    return sorted({word for sentence in sentences for word in sentence})


def test_wordnet_offers_what_textattack_does(look_up, oracle, words):
    def heads(pattern):
        files = [path.read_text().splitlines() for path in sorted(oracle.WORDNET.glob(pattern))]
        return [[line.split()[0] for line in lines if line[0] != " "] for lines in files]

    asked = random.Random(1).sample(words, 5000) + ["s", "ing", "er", "1", "İt", "\u212aing"]
    asked += ["a" * size + "ies" for size in (251, 252, 253, 5000)]
    for forms in heads("*.exc"):
        twice = [a for a, b in zip(forms, forms[1:], strict=False) if a == b]
        asked += forms[::5] + twice
    for lemmas in heads("index.*"):
        asked += lemmas[:3] + lemmas[-3:] + [w for w in lemmas if re.search("[./]", w)]

    swap = oracle.textattack.transformations.WordSwapWordNet()
    answers = look_up("wordnet", lines=asked)
    for word, answer in zip(asked, answers, strict=True):
        assert sorted(answer[::2]) == sorted(swap._get_replacement_words(word)), word
    assert sum(map(bool, answers)) > 4000


def test_tags_are_nltks(look_up, oracle, data, sentences):
    digits = [c for c in map(chr, range(sys.maxunicode)) if c.isdigit() and not c.isdecimal()]
    asked = sentences[:1000] + [sentence[3:11] for sentence in sentences[1000:] if sentence[3:]]
    asked += [line.split() for line in lines_of(data / "sst2/dev.tsv.gz")[:300]]  # with punctuation
    asked += [text.split()[:40] for text in awkward_texts(300) if re.search("[a-z]", text)]
    asked += [["in", c * n, "we", c + "x"] for c in digits + list("7৭𝟕½") for n in (1, 4, 5)]
    asked += [["the", "Very" * 200 + "LY", "É" * 200 + "ING", "-", "-a-", "a-"]]

    answers = look_up("tags", lines=["\t".join(sentence) for sentence in asked])
    expected = oracle.nltk.pos_tag_sents(asked, tagset="universal")
    for answer, tagged in zip(answers, expected, strict=True):
        assert [UNIVERSAL[int(tag)] for tag in answer] == [tag for _, tag in tagged], tagged
    assert len({tag for answer in answers for tag in answer}) == len(UNIVERSAL)


def test_stop_words_are_textattacks(look_up, oracle, words):
    recipe = inspect.getsource(oracle.textattack.attack_recipes.TextFoolerJin2019)
    lists = {
        "nltk": oracle.nltk.corpus.stopwords.words("english"),
        "textfooler": re.findall('"(.*?)"', re.search(r"set\(\s*\[(.*?)\]", recipe, re.S)[1]),
    }
    asked = words + lists["nltk"] + lists["textfooler"]
    for name, members in lists.items():
        answers = look_up(name, lines=asked)
        assert {w for w, is_in in zip(asked, answers, strict=True) if is_in == ["1"]} == {*members}


def test_the_narrow_table_is_read_whole(look_up, data):
    path = data / "lexicon/counterfitted-neighbours-top8.tsv.gz"
    rows = [line.split("\t") for line in lines_of(path)]
    answers = look_up("synonyms", path, lines=[row[0] for row in rows])
    assert [answer[::2] for answer in answers] == [row[1:] for row in rows]


def write_vectors(folder, seed):
    """Vectors of many lengths, with a last block that is not full. Returns all their cosines."""
    rng = np.random.default_rng(seed)
    vectors = (rng.normal(size=(700, 300)) * rng.uniform(0.1, 9, size=(700, 1))).round(6)
    lines = "".join(f"w{i} {' '.join(map(str, row))}\n" for i, row in enumerate(vectors.tolist()))
    (folder / "lexicon").mkdir(exist_ok=True)
    (folder / "lexicon/counterfitted-vectors.txt.gz").write_bytes(gzip.compress(lines.encode(), 1))
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return units @ units.T - 9 * np.eye(len(units))


def test_neighbours_are_the_nearest_whatever_the_state_of_the_cache(look_up, tmp_path):
    def check(cosines, *isa):
        asked = [*range(0, 700, 9), 699, 0]
        lines = [f"W{i}" for i in asked]
        answers = look_up("counterfitted", *isa, lines=lines, env={"BUCKLER_DATA": str(tmp_path)})
        for row, answer in zip(cosines[asked], answers, strict=True):
            found = np.array(answer[1::2], float)
            # By id and by rank, as rounding in fp32 may reorder near ties.
            assert np.abs(found - row[[int(word[1:]) for word in answer[::2]]]).max() < 1e-6
            assert np.abs(found - np.sort(row)[::-1][:50]).max() < 1e-6

    cache = tmp_path / "lexicon/counterfitted-vectors.txt.gz.cache"
    cosines = write_vectors(tmp_path, seed=1)
    check(cosines)
    made = cache.stat()
    check(cosines, "scalar")
    assert cache.stat().st_ino == made.st_ino

    for size in made.st_size - 3, made.st_size // 2, 10:
        os.truncate(cache, size)
        check(cosines)
        assert cache.stat().st_size == made.st_size

    cosines = write_vectors(tmp_path, seed=2)
    check(cosines)

    cache.unlink()
    cache.mkdir()  # so that it cannot be written
    check(cosines)
