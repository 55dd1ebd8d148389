"""Random edits: every write was in a plan, and no PVC goes without consent or under `protect`.

Set KUBEWRIGHT_MODEL_SEEDS=100 to run that many more seeds, each with more edits.
"""

import os
import sys

import pytest
from guards.model import Model, Violation

MORE_SEEDS = int(os.environ.get("KUBEWRIGHT_MODEL_SEEDS", "0"))
# For each guard, a seed whose first edit nothing else refuses, and the rule that the edit would break.
# A change to the model's random choices needs new seeds here.
GUARDED = {
    "data_loss": (49, "a claim went without consent"),
    "protect": (2895, "a protected claim went"),
}


@pytest.mark.parametrize("seed", [seed for seed, _ in GUARDED.values()])
def test_what_the_plan_says_is_what_happens(shop, seed):
    model = Model(shop, seed)
    model.run(steps=5)
    assert "refused" in model.outcomes and "applied" in model.outcomes[1:], "\n".join(model.log)


@pytest.mark.parametrize("guard", GUARDED)
def test_the_model_fails_when_a_guard_is_switched_off(shop, guard):
    seed, rule = GUARDED[guard]
    switch_off = f"from kubewright.engine.plan.guards import GUARDS; del GUARDS[{guard!r}]"
    shop.command = [sys.executable, "-P", "-c", f"{switch_off}; from kubewright.cli import main; main()"]
    with pytest.raises(Violation, match=f"^{rule}"):
        Model(shop, seed).run(steps=5)


if MORE_SEEDS:

    @pytest.mark.timeout(900)
    @pytest.mark.parametrize("seed", range(MORE_SEEDS))
    def test_more_seeds(shop, seed):
        Model(shop, seed).run(steps=15)
