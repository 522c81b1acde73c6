"""The [environment] table, which puts a protocol on one of Gymnasium's environments in place of Drop7."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator

from drop7.protocol.evaluated import Evaluation
from drop7.protocol.fields import MAX_MOVES, Argument, MoveCap, Section, about, refuse
from drop7.protocol.specs import EnvironmentSpec

DROP7_ID = "drop7.gym:Drop7-v0"
_ID = re.compile(r"^(\w+(\.\w+)*:)?(?P<name>([\w-]+/)?[\w.-]+?)(-v[0-9]+)?$")
_WRAPPER = re.compile(r"(gymnasium\.wrappers[.:])?(?P<name>[A-Za-z]\w*|\w+(\.\w+)*:\w+)")
_OUTWARD_WRAPPERS = ("RecordVideo", "HumanRendering")
"""Of Gymnasium's own, these write files or open windows."""
_MAX_RANGE_WIDTH = 1e100


def is_drop7(environment_id: object) -> bool:
    return str(environment_id).strip() in (DROP7_ID, DROP7_ID.partition(":")[2])


def _checked_id(text: str) -> str:
    if len(text) > 200 or not _ID.fullmatch(text.strip()):
        raise refuse(f"{text[:80]!r} is no Gymnasium id; write one such as CartPole-v1, or module:Name-v0")
    return text.strip()


def _wrapper_name(text: str) -> str:
    if not (found := _WRAPPER.fullmatch(text.strip())):
        raise refuse(f"{text[:80]!r} names no wrapper; write one of Gymnasium's, such as ClipAction, or module:Class")
    return found["name"]


def _may_name_a_file(argument: Any) -> bool:
    if isinstance(argument, dict | list):
        return any(map(_may_name_a_file, argument.values() if isinstance(argument, dict) else argument))
    return isinstance(argument, str) and bool(re.search(r"[.:/\\]", argument))


def check_return_range(ends: Sequence[float]) -> Sequence[float]:
    if len(ends) != 2 or not 0 < ends[1] - ends[0] < _MAX_RANGE_WIDTH:
        raise refuse(f"expected [low, high] with low < high and a width under {_MAX_RANGE_WIDTH:g}, got {ends!s:.80}")
    return ends


class Wrapper(Section):
    name: Annotated[str, AfterValidator(_wrapper_name)] = about("A class of `gymnasium.wrappers`, or `module:Class`.")
    arguments: dict[str, Argument] = about("Given to it by name, after the environment.", {})


def _as_wrapper(given: Any) -> Any:
    return {"name": given} if isinstance(given, str) else given


class EnvironmentTable(Section):
    id: Annotated[str, AfterValidator(_checked_id)] = about(
        "As `gymnasium.make` takes it. `module:Name-v0` imports the module first; pin its files if it is your own."
    )
    arguments: dict[str, Argument] = about("Given to `gymnasium.make` by name.", {})
    wrappers: list[Annotated[Wrapper, BeforeValidator(_as_wrapper, json_schema_input_type=str | Wrapper)]] = about(
        "Innermost first: each a name, or a table of `name` and `arguments`.", [], max_length=32
    )
    max_steps: MoveCap | None = about("An episode is truncated here. By default, where its id is registered to.", None)
    return_range: Annotated[list[float], AfterValidator(check_return_range)] | None = about(
        "`[low, high]`: no episode's return lies outside it. A gate on a bound needs it, unless drop7 knows the task.",
        None,
    )
    deterministic: bool = about("The seed changes nothing, so a policy's identical episodes count as one.", False)

    @property
    def modules(self) -> list[str]:
        """Those that making it imports, beyond Gymnasium."""
        named = [self.id, *(wrapper.name for wrapper in self.wrappers)]
        return [name.partition(":")[0] for name in named if ":" in name]

    @property
    def is_code(self) -> bool:
        """Whether making it could run, read or write what a stranger chose, or depend on a file that needs a pin."""
        outward = any(wrapper.name in _OUTWARD_WRAPPERS for wrapper in self.wrappers)
        opens_window = self.arguments.get("render_mode") == "human"
        arguments = [self.arguments, *(wrapper.arguments for wrapper in self.wrappers)]
        return bool(self.modules) or outward or opens_window or _may_name_a_file(arguments)

    @property
    def spec(self) -> EnvironmentSpec:
        """Versions, arguments and wrappers mostly leave a seed its meaning, so all of them share one name's leases."""
        implementation = "drop7.environments.gym.environment:GymnasiumEnvironment"
        return EnvironmentSpec(_ID.sub(r"\g<name>", self.id).lower(), implementation, behaviour=1, table=self)


class EpisodeEvaluation(Evaluation):
    max_moves: MoveCap = about("A lower cap than the environment's own, for these episodes alone.", MAX_MOVES)


class OnGymnasium(Section):
    """Put first among a protocol's bases."""

    on_gymnasium: ClassVar[bool] = True

    environment: EnvironmentTable
    evaluation: EpisodeEvaluation

    @property
    def environment_spec(self) -> EnvironmentSpec:
        return self.environment.spec
