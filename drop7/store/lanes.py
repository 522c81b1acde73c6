"""Lanes: the ranges of seeds that a protocol declares, and the only way that its games get seeds."""

from dataclasses import dataclass

from drop7.store.errors import Drop7Error

SEED_COUNT = 2**32
PROTECTED_TOP_BYTES = (0x4D, 0x7D, 0xD7)
PLAYGROUND_END = 0x01000000

DEFAULT_ENVIRONMENT = "drop7"
"""Each environment has seeds of its own. A seal that names none means this one."""

REPLAY, TRAINING, VALIDATION, HELD_OUT = "replay", "training", "validation", "held_out"


@dataclass(frozen=True)
class Lane:
    role: str
    first: int
    count: int

    @property
    def last(self) -> int:
        return self.first + self.count - 1

    @property
    def seeds(self) -> range:
        return range(self.first, self.first + self.count)

    @property
    def is_playground(self) -> bool:
        return self.last < PLAYGROUND_END

    @property
    def is_leased(self) -> bool:
        """Whether one protocol must hold these seeds alone."""
        return self.role != REPLAY and not self.is_playground

    def __str__(self) -> str:
        return f"{self.first:#010x}..{self.last:#010x}"

    def overlaps(self, other: "Lane") -> bool:
        return self.first <= other.last and other.first <= self.last

    def part(self, offset: int, count: int) -> "Lane":
        part = Lane(self.role, self.first + offset, count)
        if offset < 0 or count < 0 or offset + count > self.count:
            raise Drop7Error(f"seeds {part} lie outside the {self.role} lane {self}")
        return part

    def fault(self) -> str | None:
        """Why nobody may play these seeds, or None."""
        if self.first < 0 or self.last >= SEED_COUNT:
            return f"{self.count:,} seeds from {self.first:#x} don't fit in 0 to 2³² − 1; start lower or use fewer"
        for byte in PROTECTED_TOP_BYTES:
            if self.first >> 24 <= byte <= self.last >> 24:
                return f"{self} includes protected seeds (top byte {byte:#04x}); choose other seeds"
        return None
