"""A learner of your own: the cross-entropy method over a linear policy. In this folder:

drop7 run cross-entropy.toml
"""

import numpy as np

import drop7


class CrossEntropy(drop7.Learner):
    def start(self):
        count = len(self.feature_names)
        weights = np.random.default_rng(self.seed).normal(0, 0.01, count)
        return {"weights": weights, "spread": np.ones(count), "scales": np.ones(count)}

    def choose(self, arrays, state):
        worths = self.features(state) @ (arrays["weights"] / arrays["scales"])
        return max(state.legal_columns, key=lambda column: worths[column])

    def step(self, arrays, iteration, seeds):
        if iteration == 0:
            arrays["scales"] = self.typical_gaps()
        random = np.random.default_rng([self.seed, iteration])  # so that a resumed run draws the same
        noise = random.standard_normal((self.settings["population"], len(arrays["weights"])))
        population = arrays["weights"] + arrays["spread"] * noise

        # Every member plays the same seeds, so luck mostly cancels.
        scores = np.array([self.mean_score(arrays | {"weights": member}, seeds) for member in population])
        elite = population[np.argsort(-scores, kind="stable")[: self.settings["elite"]]]
        arrays["weights"] = elite.mean(axis=0)
        arrays["spread"] = elite.std(axis=0) + self.settings["least_spread"]
        return {"meanScore": scores.mean()}

    def mean_score(self, arrays, seeds):
        return np.mean([game["score"] for game in self.play(arrays, seeds, max_moves=500)])

    def typical_gaps(self):
        """How much each feature differs between columns, so that one spread suits them all."""
        board = "0000000000000000600030060009077060374899028888888"
        states = [drop7.State(board, disc, rise) for disc in range(1, 8) for rise in (1, 3)]
        return np.mean([self.features(state).std(axis=0) for state in states], axis=0) + 1
