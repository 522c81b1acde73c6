"""Linear models with closed-form gradients, and eight algorithms that learn on those gradients alone."""

from drop7.kinds.linear.experience import Experience, Masked
from drop7.kinds.linear.off_policy import DDPG, SAC, TD3
from drop7.kinds.linear.on_policy import A2C, KFAC, PPO, NaturalGradient, Reinforce
from drop7.kinds.linear.policies import GaussianPolicy, SoftmaxPolicy
from drop7.kinds.linear.settings import Tuning
from drop7.kinds.linear.values import QFunction, ValueFunction

__all__ = [
    "A2C",
    "DDPG",
    "KFAC",
    "PPO",
    "SAC",
    "TD3",
    "Experience",
    "GaussianPolicy",
    "Masked",
    "NaturalGradient",
    "QFunction",
    "Reinforce",
    "SoftmaxPolicy",
    "Tuning",
    "ValueFunction",
]
