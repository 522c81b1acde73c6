"""What the protocols that learn from whole games of their own share."""

from drop7.protocol.fields import Count, MoveCap, Positive, Section, Seed, about
from drop7.protocol.trained import TrainedProtocol


class Training(Section):
    iterations: Count = about("Rounds of play and update. Step sizes fall in a straight line to 0 over them.")
    games: Count = about("Games in each iteration.", le=2**16)
    max_moves: MoveCap = about("The cap on those.")
    seed: Seed = about("Seeds the starting weights, exploration and the order of samples.", 0)


class Reward(Section):
    points_per_unit: Positive = about("A move's points are divided by this.")
    clear: float = about("For each disc that pops.")
    reveal: float = about("For each cover that is revealed.")
    survival: float = about("For a move that leaves the game alive.")
    death: float = about("For a move that ends it.")


class SelfPlayProtocol(TrainedProtocol):
    training: Training
    reward: Reward

    def schedule(self) -> tuple[int, int]:
        return self.training.iterations, self.training.games
