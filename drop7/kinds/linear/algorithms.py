"""The algorithms, by their names in a protocol."""

from typing import Any

from drop7.kinds.linear.off_policy import DDPG, SAC, TD3
from drop7.kinds.linear.on_policy import A2C, KFAC, PPO, NaturalGradient, Reinforce

ALGORITHMS: dict[str, Any] = {
    "reinforce": Reinforce,
    "a2c": A2C,
    "ppo": PPO,
    "natural": NaturalGradient,
    "kfac": KFAC,
    "ddpg": DDPG,
    "td3": TD3,
    "sac": SAC,
}
