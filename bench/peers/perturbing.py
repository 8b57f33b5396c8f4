"""Peers that attack texts, in processes of one thread each, which take whole texts.

Much of TextAttack's time goes to Python and to small batches, where a second thread is little help.

A request names the `recipe`, and may give an `embedder`, an `mlm` and a `query_budget`.
Buckler also reads `synonyms`, `transformer` and `edit_budget`.
"""

import gc
import math
import multiprocessing
import os
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from peers.answering import SKIPPED, Fate
from peers.engine import Options
from peers.models import read_config
from peers.twins.charcnn import BLANK, TextCharCNN
from peers.twins.running import predictor, prepare_process

# From a text, its label, its row and the request.
Attack = Callable[[str, int, int, Any], Fate]

UNKNOWN_WORD = " \ufffd\ufffd "  # in no vocabulary
BLANK_CHARACTER = "\u200b"


def _twin(options: Options) -> Callable[[list[str]], torch.Tensor]:
    """It would read TextAttack's [UNK] as three words."""
    predict = predictor(options)
    return lambda texts: torch.from_numpy(
        predict([text.replace("[UNK]", UNKNOWN_WORD) for text in texts], len(texts))
    )


def _textattack(options: Options, request: Any) -> Attack:
    tempfile.tempdir = request["scratch"]  # a killed worker cannot remove NLTK's data
    import textattack_duel as duel
    from nltk.corpus import wordnet

    of_words = read_config(options.model)["model_type"] in ("wordcnn", "lstm")
    victim = _twin(options) if of_words else options.model
    recipe = duel.build(request["recipe"], victim, request["embedder"], request.get("mlm"))
    recipe.goal_function.query_budget = request.get("query_budget", math.inf)
    duel.run(recipe, [("a fine film", 0), ("a fine film", 1)])  # which loads the lexicons
    if request["recipe"] == "pwws":
        wordnet._data_file_map.clear()  # forked processes would share the open files' offsets
    return lambda text, label, row, _: Fate.of(*duel.run(recipe, [(text, label)], seed=row)[0])


def _replace_one(options: Options) -> Attack:
    """Scores each character that the Char-CNN knows, and blanks the best. It judges no result."""
    twin = TextCharCNN(options.model, one_hot=False).eval()

    @torch.inference_mode()
    def attack(text: str, _label: int, _row: int, request: Any) -> Fate:
        original = twin.collate([twin.encode(text)])
        places = (original[0] != BLANK).nonzero()
        edited = original.repeat(len(places), 1).scatter_(1, places, BLANK)
        logits = torch.cat([twin(batch) for batch in torch.split(edited, request["batch_size"])])
        left = logits.double().softmax(1)[:, twin(original).argmax()]
        at = len(text) - 1 - int(places[left.argmin()])  # it reads from the end
        return Fate.of(SKIPPED, text[:at] + BLANK_CHARACTER + text[at + 1 :], len(places) + 2)

    return attack


class Crew:
    _attack: Attack  # of the class, so that the forked processes have it

    def __init__(self, peer: str, options: Options, request: Any) -> None:
        os.environ.update(OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
        alone = options._replace(streams=1)
        prepare_process(alone)
        Crew._attack = _textattack(alone, request) if peer == "textattack" else _replace_one(alone)
        gc.freeze()  # or each full collection walks all that was loaded
        self._streams = options.streams
        self._pool = multiprocessing.get_context("fork").Pool(options.streams)

    @staticmethod
    def _attack_one(text: str, label: int, row: int, request: Any) -> Fate:
        return Crew._attack(text, label, row, request)

    def attack(self, request: Any) -> list[Fate]:
        """The longest texts go first, so that the processes finish together."""
        texts, labels = request["texts"], request["labels"]
        if len(texts) == 1:  # which gets all the threads, here
            torch.set_num_threads(self._streams)
            return [Crew._attack(texts[0], labels[0], request["first_row"], request)]
        order = np.argsort([-len(text) for text in texts]).tolist()
        tasks = [(texts[i], labels[i], request["first_row"] + i, request) for i in order]
        fates = self._pool.starmap(self._attack_one, tasks, chunksize=1)
        return [fates[i] for i in np.argsort(order)]
