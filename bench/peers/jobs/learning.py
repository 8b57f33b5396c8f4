"""Training and inference against PyTorch: the data, the sizes and the goals."""

from peers.contest import Venue
from peers.data_sets import DataSet, Row, ag_news, long_reviews, sst2
from peers.engine import ACCUMULATING, FULLY_PADDED, ONE_HOT
from peers.jobs.against_twins import Match, sample, trained, untrained
from peers.models import BERT, load_tokenizer
from peers.report import Table

CHARACTERS = 1014
GROUP_BATCHES = 50  # that transformers' LengthGroupedSampler sorts together


def charcnn(venue: Venue) -> Table:
    batch, best = 128, "look-up"
    table = Table(
        "Char-CNN",
        f"Texts/s of the small model, which trains in batches of {batch}. PyTorch's first "
        "convolution looks up its weights,\nor else is the textbook's, over one-hot columns. "
        "Buckler skips zeros, which are few only in the first steps,\nso the model has had four "
        "epochs on a few thousand texts, unless it is untrained.",
    )
    memory = {best: 2, f"{best}, {ACCUMULATING}": None}
    for data, seen, training, inference in [
        (ag_news(), 8000, 8, 6),
        (long_reviews(CHARACTERS), 4000, 3, 1.5),
    ]:
        rows = sample(data.training, seen + 2 * batch)[seen:]
        match = Match(venue, "Char-CNN", trained(venue, "charcnn", data, seen), data)
        table.rows.extend(match.training(rows, batch, {best: training, ONE_HOT: None}, memory))
        table.rows.extend(match.inference(256, [16, 64], {best: inference}))
        with untrained(venue, "charcnn", data) as model:
            match = Match(venue, "Untrained Char-CNN", model, data)
            table.rows.extend(match.training(rows, batch, {best: None}, {}))
    return table


def words(venue: Venue) -> Table:
    batch, best = 128, "least padding"
    table = Table(
        "Word models",
        f"Texts/s. Training is in batches of {batch}. PyTorch pads as little as leaves the model "
        "the same,\nor else fully, to 128 words, as TextAttack does.",
    )
    for data in (ag_news(), sst2()):
        rows = sample(data.training, 6 * batch)
        for preset, title, inference in [("wordcnn", "Word-CNN", 15), ("lstm", "LSTM", 4)]:
            with untrained(venue, preset, data) as model:
                match = Match(venue, title, model, data)
                table.rows.extend(match.training(rows, batch, {best: 3, FULLY_PADDED: None}, {}))
                goals = {best: inference, FULLY_PADDED: None}
                table.rows.extend(match.inference(2048, [16, 32, 64], goals))
    return table


def _length_grouped(data: DataSet, batch: int, steps: int) -> list[Row]:
    """Batches of a sorted group, evenly spaced, so that they are padded as little as in a whole
    epoch and have its mean length, nearly."""
    tokenizer = load_tokenizer(BERT)
    group = sample(data.training, GROUP_BATCHES * batch)
    group.sort(key=lambda row: len(tokenizer.encode(row.text)))
    starts = [int((step + 0.5) / steps * GROUP_BATCHES) * batch for step in range(steps)]
    return [row for start in starts for row in group[start : start + batch]]


def fine_tune(venue: Venue) -> Table:
    batch, best = 32, "length-grouped"
    table = Table(
        "Fine-tuning",
        f"Texts/s of BERT-base with dropout, in batches of {batch}. Both sides train on the same "
        "rows.\nPyTorch's batches are grouped by length, and Buckler's are shuffled.",
    )
    venue.download(BERT)
    for data, steps in [(sst2(), 3), (ag_news(), 2)]:
        rows = _length_grouped(data, batch, steps)
        match = Match(venue, "BERT-base", BERT, data)
        table.rows.extend(match.training(rows, batch, {best: 1.5}, {best: 1}))
    return table
