"""Random edits, drift and interruptions. After each `up` that succeeds, live equals desired and the plan is empty."""

import signal
from base64 import b64encode

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

VERSIONS = st.integers(1, 3)
PARTS = ("frozen", "password", "address", "chart", "web", "task", "role", "patch")
PROGRAMS = st.fixed_dictionaries({"settings": VERSIONS}, optional=dict.fromkeys(PARTS, VERSIONS))
EDITS = {
    **{part: {"data": {"version": "9"}} for part in ("settings", "address", "chart")},
    "password": {"data": {"version": b64encode(b"9").decode()}},
    "role": {"metadata": {"labels": {"version": "9"}}},
    "web": {"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "web:9"}]}}}},
}


@pytest.mark.timeout(0)
def test_up_always_converges(new_world, proxy, whole):
    class Stack(RuleBasedStateMachine):
        world = None

        @initialize(store=st.sampled_from(["cluster", "file"]), parts=PROGRAMS)
        def begin(self, store, parts):
            self.world = new_world(store).write(**dict.fromkeys(PARTS, 1) | parts)
            self.world.kw("up")

        @rule(parts=PROGRAMS)
        def edit(self, parts):
            self.world.write(**parts)

        @rule(part=st.sampled_from(sorted(EDITS)))
        def change_by_hand(self, part):
            self.world.admin(self.world.places[part][0], "PATCH", EDITS[part])

        @rule(part=st.sampled_from([part for part in PARTS if part != "patch"]))
        def delete_by_hand(self, part):
            self.world.admin(self.world.places[part][0], "DELETE", {"propagationPolicy": "Background"})

        @rule(
            parts=st.none() | PROGRAMS,
            point=st.integers(0, 15),
            acted=st.booleans(),
            by=st.sampled_from([signal.SIGKILL, signal.SIGINT]),
        )
        def interrupt(self, parts, point, acted, by):
            """An `up` of these parts, or a `destroy`."""
            if parts:
                self.world.write(**parts)
            elif not self.world.live():
                return
            said = self.world.interrupt(proxy, "up" if parts else "destroy", point, acted=acted, by=by)
            assert "Traceback" not in str(said), said

        @rule()
        def up(self):
            self.world.kw("up")
            self.world.assert_converged()

        def teardown(self):
            if self.world:
                self.up()
                self.world.kw("destroy")
                self.world.assert_nothing_remains()

    size = {"max_examples": 12, "stateful_step_count": 12} if whole else {"max_examples": 2, "stateful_step_count": 5}
    chosen = settings(**size, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(Stack, settings=chosen)
