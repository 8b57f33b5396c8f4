"""Attack, guard and harden text classifiers, on CPUs.

>>> import buckler
>>> [verdict] = buckler.Detector().detect("A wram and clveer film with a brillaint cast.")
>>> verdict.adversarial
True
"""

from buckler import _header
from buckler.attacks import (
    Attacker,
    AttackResult,
    DepartureWarning,
    Edit,
    GradientAttack,
    RecipeOptions,
    recipes,
)
from buckler.detection import Calibration, Detector, Suspect, Verdict, methods
from buckler.downloads import download, resources
from buckler.errors import (
    Error,
    FileError,
    FormatError,
    InputError,
    NotCachedError,
    OutOfMemoryError,
    UnsupportedError,
    UsageError,
)
from buckler.models import Embedder, Fill, MaskedLM, Predictions, Tokenizer, Tokens, Victim
from buckler.training import Epoch, train

__version__: str = _header.BUCKLER_VERSION

__all__ = [
    "AttackResult",
    "Attacker",
    "Calibration",
    "DepartureWarning",
    "Detector",
    "Edit",
    "Embedder",
    "Epoch",
    "Error",
    "FileError",
    "Fill",
    "FormatError",
    "GradientAttack",
    "InputError",
    "MaskedLM",
    "NotCachedError",
    "OutOfMemoryError",
    "Predictions",
    "RecipeOptions",
    "Suspect",
    "Tokenizer",
    "Tokens",
    "UnsupportedError",
    "UsageError",
    "Verdict",
    "Victim",
    "download",
    "methods",
    "recipes",
    "resources",
    "train",
]
