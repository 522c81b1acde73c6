from typing import Literal

from drop7.protocol.fields import Count, Section, about
from drop7.protocol.specs import PolicyKind
from drop7.protocol.trained import TrainedProtocol


class Trials(Section):
    actions: Count = about("Each iteration tries the next of these.")
    games: Count = about("Games for each.")


class ToyProtocol(TrainedProtocol):
    policy_kind = PolicyKind("constant", "tests.kinds.toy.player:ConstantPlayer", behaviour=1)
    learner_class = "tests.kinds.toy.learner:ToyLearner"
    view_class = "tests.kinds.toy.view:ToyView"

    kind: Literal["toy"]
    trials: Trials

    def schedule(self):
        return self.trials.actions, self.trials.games
