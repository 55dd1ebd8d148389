"""Which requests a webhook's rules and selectors match."""

import pytest

from kubewright.engine.plan.webhooks import covers, selects

PODS = {"apiGroups": [""], "operations": ["CREATE"], "resources": ["pods"]}


@pytest.mark.parametrize(
    ("rule", "matches"),
    [
        (PODS, True),
        ({"apiGroups": ["*"], "operations": ["*"], "resources": ["*/*"]}, True),
        (PODS | {"resources": ["pods/exec"]}, False),
        (PODS | {"operations": ["DELETE"]}, False),
        (PODS | {"apiGroups": ["apps"]}, False),
        (PODS | {"resources": ["*"], "scope": "Cluster"}, False),
    ],
)
def test_rules(rule, matches):
    assert covers(rule, "CREATE", "", "pods") is matches


def term(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("selector", "matches"),
    [
        (None, True),
        ({"matchLabels": {"inject": "yes"}}, True),
        ({"matchLabels": {"inject": "yes", "tier": "web"}}, False),
        (term("inject", "In", "yes", "true"), True),
        (term("inject", "NotIn", "yes"), False),
        (term("tier", "NotIn", "web"), True),
        (term("tier", "Exists"), False),
        (term("tier", "DoesNotExist"), True),
    ],
)
def test_selectors(selector, matches):
    assert selects(selector, {"inject": "yes"}) is matches
