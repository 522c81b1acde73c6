"""How a run shows itself: its result lines, its files and its part of the page. A kind overrides what differs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple

from drop7.environments.interface import Row
from drop7.policies.description import Policy
from drop7.protocol.base import OwnProtocol, Protocol
from drop7.protocol.gates import CANDIDATE
from drop7.protocol.result import PREFLIGHT, Preflight, Result, golden_file
from drop7.report.figures import Table
from drop7.store.files import parse_json, shown
from drop7.store.manifest import HashedFolder
from drop7.store.pins import PinnedFile

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Chart(NamedTuple):
    title: str
    across: str
    up: str
    plot: Callable[["Axes"], None]
    inches: float = 2.7
    """Its height."""


def versus_key(metric: str, baseline: str) -> str:
    return f"{metric}Vs{baseline[0].upper()}{baseline[1:]}"


@dataclass(frozen=True)
class View(Generic[OwnProtocol]):
    protocol: OwnProtocol
    result: Result
    folder: HashedFolder

    prefix: ClassVar[str | None] = None
    """What result lines start with, in place of the protocol's name."""
    paired_metrics: ClassVar[tuple[str, ...]] = ("scoreRatio", "moveRatio", "jointWins", "lowerBound")
    unportable_keys: ClassVar[tuple[str, ...]] = ()
    """Of the golden file. They may differ between processors, so `verify` passes over them."""
    curves: ClassVar[dict[str, str]] = {
        "meanScore": "Mean score of training games",
        "meanMoves": "Mean length of training games",
        "entropy": "Entropy",
        "valueLoss": "Value loss",
        "loss": "Loss",
    }

    @property
    def preflight(self) -> Preflight:
        assert self.result.preflight
        return self.result.preflight

    def location(self, name: str) -> str:
        """Where the user asked for a file, or else where the run keeps it."""
        return self.result.output_paths.get(name) or shown(self.folder.path / name)

    def golden(self, label: str = CANDIDATE) -> dict[str, Any]:
        return parse_json(self.folder.read(golden_file(label)), self.folder.path / golden_file(label))

    def preflight_figures(self) -> dict[str, Any]:
        return self.preflight.metrics

    def admission_figures(self, opened: dict[str, int]) -> dict[str, Any]:
        return self.preflight.metrics | {
            "passed": self.preflight.passed,
            **opened,
            "artifact": self.location(PREFLIGHT),
        }

    def line_baselines(self) -> tuple[Sequence[str], Sequence[str]]:
        """Those whose means the last line gives, and those that it pairs with the candidate."""
        names = sorted(self.result.policies.keys() - {CANDIDATE})
        return names, names

    def preflight_document(self, preflight: Preflight) -> dict[str, Any]:
        heading = {"format": "drop7-preflight-v1", "protocol": self.result.name, "passed": preflight.passed}
        return heading | preflight.model_dump(mode="json", by_alias=True)

    def golden_keys(self, candidate: Policy) -> dict[str, Any]:
        """What it adds to the golden file. It may refuse the candidate."""
        return {}

    def closing_files(
        self, games: Mapping[str, Iterable[Row]], inputs: Mapping[str, PinnedFile]
    ) -> dict[str, Iterable[bytes]]:
        """What it writes once the verdict is known."""
        return {}

    def curve_titles(self) -> dict[str, str]:
        return self.curves

    def preflight_titles(self) -> dict[str, str]:
        return self.protocol.preflight_metrics

    def charts(self, candidate_games: Sequence[Row]) -> Iterable[Chart]:
        return ()

    def tables(self) -> dict[str, Table]:
        return {}


def view_of(protocol: Protocol, result: Result, folder: HashedFolder) -> View[Protocol]:
    return resolve_name(protocol.view_class)(protocol, result, folder)
