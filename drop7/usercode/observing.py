"""Asking a function for its actions on Gymnasium's observations, in whichever process holds it."""

import inspect
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from drop7.store.errors import Drop7Error
from drop7.usercode.calls import function_named, raised

_MASKS = "action_masks"


class Asker:
    """Its errors finish the sentence "it …"."""

    def hold(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._takes_masks = False
        with suppress(ValueError):  # a compiled function may have no signature
            self._takes_masks = _MASKS in inspect.signature(function).parameters

    def load(self, target: str) -> None:
        self.hold(function_named(target, Path.cwd()))

    def _answer(self, observation: Any, mask: Any) -> Any:
        try:
            answer = self._function(observation, **({_MASKS: mask} if self._takes_masks else {}))
        except (Exception, SystemExit) as error:
            raise Drop7Error(f"raised {raised(error)}") from error
        with suppress(Exception):
            if (array := np.asarray(answer)).dtype.kind in "biuf":
                return array.tolist()
        raise Drop7Error(f"returned {answer!r:.80}; return one action, as a number or an array")

    def answers(self, pickled: bytes) -> list[Any]:
        """To pairs of an observation and its mask. They come pickled, so the function may change them freely."""
        asked: Sequence[tuple[Any, Any]] = pickle.loads(pickled)
        return [self._answer(observation, mask) for observation, mask in asked]
