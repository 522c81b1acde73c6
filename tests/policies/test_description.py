import pytest

from drop7.kinds.c51.settings import C51Protocol
from drop7.policies.description import Policy
from drop7.policies.names import shipped_policy
from drop7.protocol.registry import policy_kinds
from drop7.store.errors import Drop7Error


def test_a_new_behaviour_disowns_only_its_own_kind(monkeypatch):
    def identities():
        return {kind.name: Policy(kind.name).identity for kind in policy_kinds()}

    before = identities()
    monkeypatch.setattr(C51Protocol, "policy_kind", C51Protocol.policy_kind._replace(behaviour=2))
    assert [name for name, identity in identities().items() if identity != before[name]] == ["c51"]
    assert shipped_policy("linear-softmax").description["behaviour"] == 1
    with pytest.raises(Drop7Error, match="doesn't match its description"):
        shipped_policy("c51")
