"""The waiter against what a real kubelet reported. `make record-node` makes the recordings."""

import asyncio
from typing import NamedTuple

import pytest
from support.recordings import Recording, VirtualLoop

from kubewright.cluster.waiting import pod_judge
from kubewright.cluster.waiting.waiter import Waiter
from kubewright.graph.errors import KubewrightError


class Outcome(NamedTuple):
    error: KubewrightError | None
    ended: float
    reports: dict[str, float]

    def first_report(self, words):
        return min(moment for reason, moment in self.reports.items() if words in reason)


@pytest.fixture
def replay(monkeypatch):
    def run(recording, start=0, changed=True, timeout=None):
        """Wait for the recorded workload from `start` seconds on, by default until the recording ends."""

        async def wait():
            loop, reports, error = asyncio.get_running_loop(), {}, None
            await asyncio.sleep(start)
            [live] = recording.objects(recording.api.kind)
            waiter = Waiter(recording, "stack=none")
            try:
                await waiter.ready(
                    recording.api,
                    live,
                    timeout=timeout or recording.length - start,
                    report=lambda reason: reports.setdefault(reason, loop.time()),
                    changed=changed,
                )
            except KubewrightError as raised:
                error = raised
            await waiter.close()
            return Outcome(error, loop.time(), reports)

        monkeypatch.setattr(pod_judge, "time", recording)
        with asyncio.Runner(loop_factory=VirtualLoop) as runner:
            return runner.run(wait())

    return run


def moments(recording, kind, test):
    """The seconds at which an object of this kind was reported in a form that passes the test."""
    changes = (entry for entry in recording.entries if entry.get("object", {}).get("kind") == kind)
    return [entry["at"] - recording.epoch for entry in changes if test(entry["object"])]


def available_at(recording):
    return moments(recording, "Deployment", lambda deployment: deployment["status"].get("availableReplicas"))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("crashes-after-start", ["container app", "exited with code 3", "\n  lost the database"]),
        ("crashes-at-once", ["container app", "exited with code 2", "\n  PORT is not set"]),
        ("exits-cleanly", ["container app", "exited with code 0", "\n  nothing to do"]),
        ("crashing-sidecar", ["sidecar proxy", "exited with code 1", "\n  no upstream"]),
        ("job-on-failure", ["BackoffLimitExceeded", "exited with code 4", "\n  column total is missing"]),
        ("job-with-sidecar", ["container app exited with code 4", "\n  column total is missing"]),
    ],
)
def test_a_crash_fails_with_its_exit_code_and_log(replay, name, words):
    error = replay(Recording(name)).error
    assert [part for part in words if part not in error.message] == []
    assert "code 137" not in error.message
    assert error.remedy is None


@pytest.mark.parametrize("name", ["crashes-after-start", "exits-cleanly"])
def test_a_rerun_fails_also_while_the_crash_loop_looks_ready(replay, name):
    recording = Recording(name)
    _, *after_a_restart = available_at(recording)
    assert after_a_restart
    for moment in after_a_restart:
        assert "exited with code" in replay(recording, moment + 0.01, changed=False).error.message


def test_a_crash_is_not_missed_because_the_watch_of_pods_lags(replay):
    recording = Recording("crashes-after-start", pod_watch_lag=4)
    # Without the Deployment's later counters, only its Pod can tell.
    available = recording.epoch + available_at(recording)[0]
    recording.entries = [
        entry
        for entry in recording.entries
        if entry.get("object", {}).get("kind") != "Deployment" or entry["at"] <= available + 0.001
    ]
    assert "exited with code 3" in replay(recording).error.message


def test_a_healthy_workload_is_watched_once_and_a_short_timeout_does_not_fail_it(replay):
    recording = Recording("healthy")
    available = available_at(recording)[0]
    for timeout in (None, available + 1):
        outcome = replay(recording, timeout=timeout)
        assert (outcome.error, outcome.ended) == (None, pytest.approx(available + 5, abs=0.1))
    assert replay(recording, available + 1, changed=False) == (None, pytest.approx(available + 1), {})


def test_a_container_that_recovers_is_ready_after_ten_seconds(replay):
    recording = Recording("crashes-once")

    def runs_again(pod):
        return any(c["restartCount"] and "running" in c["state"] for c in pod["status"].get("containerStatuses", ()))

    restarted = moments(recording, "Pod", runs_again)[0]
    outcome = replay(recording)
    assert (outcome.error, outcome.ended) == (None, pytest.approx(restarted + 10, abs=0.1))
    assert replay(recording, restarted + 11, changed=False).reports == {}


@pytest.mark.parametrize(
    ("name", "reason", "words"),
    [("failing-probe", "Unhealthy", "statuscode: 404"), ("missing-volume", "FailedMount", '"absent" not found')],
)
def test_what_only_an_event_says_is_reported_when_it_comes(replay, name, reason, words):
    recording = Recording(name)
    said = moments(recording, "Event", lambda event: event["reason"] == reason and words in event["message"])[0]
    outcome = replay(recording)
    assert outcome.first_report(words) <= max(said, pod_judge.EVENTS_AFTER_SECONDS) + 1
    assert words in outcome.error.message.splitlines()[0]
    assert outcome.error.remedy is None


def test_a_missing_image_fails_at_its_first_pull_and_an_unreachable_registry_is_waited_for(replay):
    recording = Recording("missing-image")
    refused = moments(recording, "Pod", lambda pod: "ErrImagePull" in str(pod["status"]))[0]
    outcome = replay(recording)
    assert outcome.ended == pytest.approx(refused, abs=0.1)
    assert "not found" in outcome.error.message
    assert replay(Recording("unreachable-registry")).error.message.startswith("timed out")
