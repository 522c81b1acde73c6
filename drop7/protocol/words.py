"""Drop7 has games, scores and moves. What is said of another environment uses the field's words for them."""

import re
from collections.abc import Callable, Mapping
from typing import Any

Say = Callable[[str], str]
"""Give it drop7's own text alone, and put a user's names in afterwards."""

_WORDS = {
    "points a game": "in mean return",
    "scored alike": "returned the same",
    "game": "episode",
    "score": "return",
    "move": "step",
    "survival": "lengths",
    "alive": "still going",
}
_WORDS |= {word.capitalize(): meant.capitalize() for word, meant in _WORDS.items()}
_PATTERN = re.compile(rf"(?<![\w{{])({'|'.join(_WORDS)})(?=s?\b)")


def in_episodes(text: str) -> str:
    return _PATTERN.sub(lambda word: _WORDS[word[0]], text)


def words_of(meaning: Mapping[str, Any]) -> Say:
    return in_episodes if meaning.get("environment") else str
