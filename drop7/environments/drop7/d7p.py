"""The policy's side of D7P."""

from collections.abc import Iterable, Iterator

from drop7.game.state import State, pack
from drop7.game.text import parse_position
from drop7.policies.description import Player
from drop7.store.errors import Drop7Error


def serve(player: Player, name: str, family: str, lines: Iterable[str]) -> Iterator[str]:
    """The replies to a harness's lines."""
    state: State | None = None
    for line in lines:
        match line.lower().split():
            case ["d7p"]:
                yield from (f"id name {' '.join(name.split())}", f"id family {family}", "id public-information true")
                yield "d7pok"
            case ["isready"]:
                yield "readyok"
            case ["position", *_]:
                try:
                    state = parse_position(line)
                except Drop7Error as error:
                    state = None
                    yield f"info error {error}"
            case ["go", *_]:
                if state is None:
                    yield "info error there is no position to play"
                yield f"bestmove {player.choose(pack([state]))[0] if state and state.legal_columns else 'none'}"
            case ["quit"]:
                return
