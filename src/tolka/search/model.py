"""All that the search knows of a model. An array that comes back may be overwritten by the next step."""

from typing import NamedTuple, Protocol

import numpy as np


class Offers(NamedTuple):
    log_probabilities: np.ndarray  # [R, count], best first; -inf where the vocabulary has no more to offer
    tokens: np.ndarray  # [R, count]
    of_wanted: np.ndarray  # the log-probabilities of the tokens that were asked for


class Prediction(Protocol):
    """The next token of each hypothesis."""

    @property
    def attention(self) -> np.ndarray:
        """[R, L or more] over the source, or [R, 0] unless the room asked for it and the model has any."""

    def best(self, count: int, banned: np.ndarray, wanted: np.ndarray | None = None) -> Offers:
        """`banned` [V] marks tokens that are never offered, and must not change. `wanted` is [R, any] tokens."""

    def log_probabilities(self) -> np.ndarray:
        """[R, V]"""


class Decoding(Protocol):
    """A model at work on one batch. It begins with one hypothesis for each sentence."""

    def step(self, parents: np.ndarray, tokens: np.ndarray) -> Prediction:
        """The new hypotheses are these rows of the last ones, each with one more token."""
