"""A Buckler model for TextAttack's recipes. Importing this module imports TextAttack."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from textattack.models import wrappers

from buckler._texts import TextsOrPairs
from buckler.models import DEFAULT_VICTIM, as_victim


class ModelWrapper(wrappers.ModelWrapper):  # type: ignore[misc]
    """Wraps a `Victim` or a model's name. It gives no gradients."""

    def __init__(self, victim: Any = DEFAULT_VICTIM) -> None:
        self.model = as_victim(victim)

    def __call__(self, text_input_list: TextsOrPairs, **_: object) -> NDArray[np.float32]:
        """The probability of each label."""
        scores = self.model.predict(text_input_list, progress=False).probabilities
        names, outputs = self.model.label_names, self.model.output_names
        if names == outputs:
            return scores
        yes = scores[:, outputs.index(names[1])]
        return np.stack([1 - yes, yes], axis=1)
