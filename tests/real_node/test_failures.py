"""`up` against containers that really run, and really fail."""

import pytest
from support.stacks import config_map

from real_node.scenarios import SCENARIOS, service

PATIENCE = ("--timeout", "40s")


def said(result):
    return result.stdout + result.stderr


def test_a_crash_after_the_start_is_rolled_back_and_prunes_nothing(stack):
    stack.write(config_map("old"), SCENARIOS["healthy"], service()).up()
    failed = stack.write(SCENARIOS["crashes-after-start"], service()).up("--rollback-on-failure", *PATIENCE, code=1)
    assert "exited with code 3" in said(failed) and "lost the database" in said(failed)
    assert stack.live("configmap/old")
    assert "command" not in stack.live("deployment/web")["spec"]["template"]["spec"]["containers"][0]


def test_a_rerun_of_a_crash_loop_fails_again(stack):
    stack.write(SCENARIOS["crashes-after-start"])
    for _ in range(2):
        assert "exited with code 3" in said(stack.up(*PATIENCE, code=1))
    stack.run("status", "--detailed-exitcode", code=2)


def test_a_container_that_recovers_is_ready(stack):
    assert "restarted once" in said(stack.write(SCENARIOS["crashes-once"]).up())


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("crashes-at-once", ["exited with code 2", "PORT is not set"]),
        ("exits-cleanly", ["exited with code 0"]),
        ("crashing-sidecar", ["sidecar proxy", "no upstream"]),
        ("failing-probe", ["is not ready: Readiness probe failed", "404"]),
        ("missing-volume", ["cannot start: FailedMount", '"absent" not found']),
        ("missing-image", ["cannot get its image", "Correct the image's name"]),
        ("job-on-failure", ["BackoffLimitExceeded", "exited with code 4", "column total is missing"]),
        ("job-with-sidecar", ["container app exited with code 4", "column total is missing"]),
    ],
)
def test_a_failure_is_explained(stack, name, words):
    patience = ("--timeout", "2m") if name.startswith("job") else PATIENCE
    output = said(stack.write(SCENARIOS[name]).up(*patience, code=1))
    assert [part for part in words if part not in output] == [], output
    assert "code 137" not in output and "larger --timeout" not in output
