"""Texts to compare tokenizers on: real ones, and seeded ones that are made to be awkward."""

import gzip
import random
import unicodedata

# Unicode has moved these to another category since the tables of the `tokenizers` library.
RECLASSIFIED = "\u166d\u1734\u1885\u1886"


def lines_of(path):
    with gzip.open(path, "rt", encoding="utf-8", newline="\n") as lines:
        return [line.rstrip("\n") for line in lines if line.strip()]


def real_texts(data, count):
    """Lines of the data sets and attack logs. A quarter are chosen for going beyond ASCII."""
    rng = random.Random(1)
    sets = ["sst2", "ag_news", "imdb", "mr", "dbpedia", "yahoo_answers", "enron_spam"]
    files = [path for name in sets for path in sorted((data / name).glob("test.*.gz"))]
    clean = [line for path in files for line in lines_of(path)]
    logs = [line for path in sorted((data / "adversarial").glob("*.gz")) for line in lines_of(path)]
    attacked = [
        line.replace("[[", "").replace("]]", "")
        for line in logs
        if "[[" in line and "-->" not in line
    ]
    foreign = [text for text in attacked + clean if not text.isascii()]
    texts = rng.sample(foreign, min(len(foreign), count // 4)) + rng.sample(attacked, count // 4)
    return texts + rng.sample(clean, count - len(texts))


def settled_characters():
    """All of Unicode 3.2 that is not for private use, and the emoji."""
    old = (chr(code) for code in range(0xF0000))
    assigned = [c for c in old if unicodedata.ucd_3_2_0.category(c) not in ("Cn", "Co", "Cs")]
    emoji = [chr(code) for code in range(0x1F300, 0x1F650)]
    return [c for c in assigned + emoji if c not in RECLASSIFIED]


def every_character():
    """Each settled character inside a word, in texts that no model has to cut."""
    characters = settled_characters()
    return [
        " ".join(f"a{c}b" for c in characters[start : start + 12])
        for start in range(0, len(characters), 12)
    ]


def awkward_texts(count, extra=()):
    """Random mixes of scripts, marks, whitespace, controls, quotes and special tokens."""
    rng = random.Random(2)
    characters = settled_characters()
    pools = [
        ["the", "Soup", "unbelievable", "1987,", "12", "x", "I", "İstanbul", "ΟΔΟΣ", "Straße"],
        [" "] * 8 + ["  ", "\t", "\n", "\r\n", "\xa0", "\x85", "\u2003", "\u2028", "\u3000"],
        [" ", " ", "\0", "\x0b", "\x1f", "\x7f", "\xad", "\u200b", "\u200d", "\ufeff", "\ufffd"],
        ["'s", "'ll", "'RE", "'", "''", "`", "``", "!", "...", "##", "_", "$", "▁", "Ġ", "\ue000"],
        [
            "\u0301",
            "\u0323",
            "\u0345",
            "\u093e",
            "\ufe0f",
            "e\u0301",
            "ｶﾞ",
            "\u1112\u1161",
            "\u0600",
        ],
        [
            "<s>",
            "</s>",
            "<unk>",
            "<mask>",
            "＜mask＞",
            "[MASK]",
            "[UNK]",
            "[SEP]",
            "[mask]",
            *extra,
        ],
        ["中", "文", "한", "ﬁ", "²", "\ufdfa", "а", "ѕ", "𝚏", "🇫🇷", "👩‍👧", "👍🏽"],
        [c for c in characters if c < "\u3000"],
        characters,
    ]
    lengths = [rng.choice([1, 2, 4, 8, 16, 40] * 10 + [600]) for _ in range(count)]
    return ["".join(rng.choice(rng.choice(pools)) for _ in range(n)) for n in lengths]
