"""A manifold-gail run's result lines and files. They are the original experiment's, key for key."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from drop7.environments.interface import Row
from drop7.kinds.manifold_gail import artifacts
from drop7.kinds.manifold_gail.discriminator import DISCRIMINATOR_CHECKPOINT
from drop7.kinds.manifold_gail.golden import original_keys
from drop7.kinds.manifold_gail.settings import DISCRIMINATOR, PUBLISHED_BASELINES, STAGE_A, ManifoldProtocol
from drop7.kinds.manifold_gail.stage_a_file import encode_stage_a
from drop7.kinds.ppo.player import ResidualPlayer
from drop7.kinds.ppo.view import PpoView
from drop7.policies.description import Policy
from drop7.protocol.result import Preflight
from drop7.report.figures import Table, figure
from drop7.store.errors import Drop7Error
from drop7.store.files import file_sha256
from drop7.store.pins import PinnedFile

_FIT_KEYS = ("pairs", "auc", "matchedPairRanking", "loss")


def _is_rewritten(pinned: PinnedFile | None) -> bool:
    """Whether an input's file no longer has the bytes that it had when the run began."""
    return pinned is not None and not (pinned.path.is_file() and file_sha256(pinned.path) == pinned.sha256)


class ManifoldView(PpoView[ManifoldProtocol]):
    prefix = "MANIFOLD_GAIL_DEVELOPMENT"
    paired_metrics = ("scoreRatio", "moveRatio", "jointWins")

    unportable_keys = ("goldenFingerprint",)  # it hashes the last bits of `exp`

    def line_baselines(self) -> tuple[Sequence[str], Sequence[str]]:
        return PUBLISHED_BASELINES, ["inherited"]

    def _folds(self) -> dict[str, float]:
        figures: dict[str, float] = {}
        for fold, metrics in enumerate(self.preflight.details["heldout"]):
            figures |= {f"fold{fold}Auc": metrics["auc"], f"fold{fold}Pair": metrics["matchedPairRanking"]}
        return figures

    def preflight_figures(self) -> dict[str, Any]:
        figures = {key: self.preflight.metrics[key] for key in ("matchedPairs", "coverage")} | self._folds()
        return figures | {"discriminatorFingerprint": self.preflight.details["discriminatorFingerprint"]}

    def admission_figures(self, opened: dict[str, int]) -> dict[str, Any]:
        history = self.preflight.details["history"]
        return {
            "matchedPairs": self.preflight.metrics["matchedPairs"],
            **self._folds(),
            "oldCoverageGateStillFailed": history and not history["passed"],
            "developmentAdmissionPassed": self.preflight.passed,
            **opened,
        }

    def preflight_document(self, preflight: Preflight) -> dict[str, Any]:
        return artifacts.preflight_artifact(self.result, preflight, super().preflight_document(preflight))

    def golden_keys(self, candidate: Policy) -> dict[str, Any]:
        discriminator = DISCRIMINATOR_CHECKPOINT.decode(self.folder.read(DISCRIMINATOR), DISCRIMINATOR)
        keys = original_keys(ResidualPlayer(candidate), discriminator)
        if keys["metadataRetained"]:
            raise Drop7Error(f"{self.folder.path}: the frozen candidate's values depend on more than the position")
        if not keys["reflectionExact"]:
            raise Drop7Error(f"{self.folder.path}: the frozen candidate doesn't play a position and its mirror alike")
        return keys

    def closing_files(
        self, games: Mapping[str, Iterable[Row]], inputs: Mapping[str, PinnedFile]
    ) -> dict[str, Iterable[bytes]]:
        artifact = artifacts.stage_a_artifact(self, _is_rewritten(inputs.get("stopped_artifact")))
        return {STAGE_A: encode_stage_a(artifact, games)}

    def tables(self) -> dict[str, Table]:
        fits = {f"Held-out fold {fold}": fit for fold, fit in enumerate(self.preflight.details["heldout"])}
        fits["Whole fit"] = self.preflight.details["allFit"]
        rows = [[title, *(figure(fit[key]) for key in _FIT_KEYS)] for title, fit in fits.items()]
        return {"Discriminator": (["", "Pairs", "AUC", "Pair ranking", "Loss"], rows)}
