"""The texts that are timed: from the data sets if they are there, or else from one passage."""

from peers.contest import BenchError
from peers.data_sets import ag_news, sst2

SHORT = "it 's a charmng and often afefcting journey"

# Their labels hang on few words, so their scores differ, and show a pipeline that is wrong.
FRAGILE = [
    "the film is not bad",
    "a fine, dull film",
    "the plot was thin but fun",
    "i would watch it twice",
    "a truly awful waste of time",
    "the acting is superb",
    "hardly a triumph",
    "warm, funny and wise",
    "the ending is weak",
    "nobody will enjoy this",
]

PASSAGE = """
The film opens on a harbour in winter, where a retired ferry pilot is teaching his niece to read the
tides, and for half an hour nothing else is needed. The camera waits, the actors listen to each
other, and the small jokes land because nobody leans on them. Then a developer arrives with plans
for a hotel, and the story turns into one that we have seen many times before. The villain explains
himself twice, the music tells us what to feel, and a storm comes exactly when the script has run
out of ideas. Even so, the two leads are good enough to carry the weaker scenes, and the last
crossing, shot in one take at dawn, is as lovely as anything released this year. Shares in the
studio rose three percent on Monday after the opening weekend beat forecasts, although analysts
warned that ticket sales in Europe remain well below their level of a decade ago. The company said
it would spend more on smaller productions and close two of its regional offices by the spring,
a decision that unions described as hasty and promised to challenge in court.
"""


def _data_sets() -> list[str]:
    try:
        return [row.text for data in (sst2(), ag_news()) for row in data.test]
    except BenchError:
        return []


def corpus() -> tuple[str, list[str]]:
    """Where the texts are from, and the texts, no two alike."""
    if texts := _data_sets():
        return "SST-2 and AG News", list(dict.fromkeys(texts))
    words = PASSAGE.split()
    cuts = [" ".join(words[i : i + n]) for n in (20, 43) for i in range(len(words) - n)]
    return "one built-in passage (set BUCKLER_DATA for SST-2 and AG News)", cuts


def very_long() -> str:
    """It passes both models' 512 tokens in few words, and its last word is near the size limit."""
    words = ["-".join(letter * 36) for letter in "abcdefgh"]
    return " ".join([*words, "charming" * (15_000_000 // 8)])
