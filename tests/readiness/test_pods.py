import pytest

from kubewright.readiness.events import since_last_write
from kubewright.readiness.pods import LogSource, running_container, trouble
from kubewright.readiness.rollouts import blames_earlier_rollout, troubled, with_pods
from kubewright.readiness.uptime import needs_watch, report_lag, required_uptime, unreported_crash
from kubewright.readiness.verdict import Broken, Pending

STARTED = "2027-01-01T00:00:00Z"
BACK_OFF = 'Back-off pulling image "app:1": ErrImagePull: '


def pod(reason=None, message="", last=None, name="db-0", labels=None, image="app:1", ready=False):
    state = {"waiting": {"reason": reason, "message": message}} if reason else {"running": {"startedAt": STARTED}}
    container = {"name": "app", "image": "app:1", "state": state, "lastState": {"terminated": last}, "ready": ready}
    return {
        "metadata": {"name": name, "namespace": "shop", "labels": labels or {}},
        "spec": {"containers": [{"name": "app", "image": image}]},
        "status": {"containerStatuses": [container], "conditions": [{"type": "Ready", "status": str(ready)}]},
    }


@pytest.mark.parametrize(
    ("found", "words", "hopeless"),
    [
        (pod("InvalidImageName"), "InvalidImageName", True),
        (pod("ErrImageNeverPull"), "ErrImageNeverPull", True),
        (pod("ImagePullBackOff", BACK_OFF + "rpc error: code = NotFound desc = failed to pull"), "NotFound", True),
        (pod("ImagePullBackOff", BACK_OFF + "reading manifest 1 in quay.io/app: manifest unknown"), "unknown", True),
        (pod("ImagePullBackOff", BACK_OFF + "repository does not exist or may require authorization"), "image", False),
        (pod("ImagePullBackOff", BACK_OFF + "429 Too Many Requests"), "429", False),
        (pod("ImagePullBackOff", BACK_OFF + "app:1: not found", image="app:2"), "not found", False),
        (pod("ErrImagePull", "app:1: not found"), "not found", True),
        (pod("ErrImagePull", "dial tcp: lookup quay.io: no such host"), "no such host", False),
        (pod("CreateContainerConfigError", 'secret "db" not found'), "cannot start: CreateContainerConfigError", False),
        (pod("CrashLoopBackOff", last={"exitCode": 3}), "keeps crashing (CrashLoopBackOff): exited with code 3", False),
        (pod(last={"exitCode": 137, "reason": "OOMKilled"}), "restarted after it ran out of memory", False),
    ],
)
def test_trouble(found, words, hopeless):
    assert words in trouble(found).reason
    assert trouble(found).hopeless is hopeless


def test_starting_or_recovered_is_no_trouble():
    assert trouble(pod("ContainerCreating")) is None
    assert trouble(pod(last={"exitCode": 1}, ready=True)) is None


def test_the_logs_that_tell_are_those_of_the_crash():
    assert trouble(pod("CrashLoopBackOff", last={"exitCode": 1})).log == LogSource("app", previous=True)
    assert running_container(pod()) == LogSource("app", previous=False)
    assert running_container(pod("ErrImagePull")) is None


def warning(reason, message, at="2027-01-01T00:00:10Z"):
    about = {"fieldPath": "spec.containers{app}"}
    return {"reason": reason, "message": message, "lastTimestamp": at, "involvedObject": about}


@pytest.mark.parametrize(
    ("message", "hopeless"),
    [
        ('Failed to pull image "app:1": rpc error: code = NotFound desc = app:1: not found', True),
        ('Failed to pull image "app:1": pull access denied', False),
        ('Failed to pull image "app:0": rpc error: code = NotFound desc = app:0: not found', False),
    ],
)
def test_an_old_kubelet_gives_the_cause_of_a_back_off_only_in_an_event(message, hopeless):
    backing_off = pod("ImagePullBackOff", 'Back-off pulling image "app:1"')
    events = [warning("Failed", message), warning("Failed", "Error: ImagePullBackOff", "2027-01-01T00:00:20Z")]
    assert not trouble(backing_off).hopeless
    assert trouble(backing_off, events).hopeless is hopeless


def test_a_probe_counts_only_in_the_current_run_and_time_may_mend_a_refused_connection():
    refused = "Readiness probe failed: connection refused"
    assert trouble(pod(), [warning("Unhealthy", refused, "2026-12-31T23:59:59Z")]) is None
    assert not trouble(pod(), [warning("Unhealthy", refused)]).failing
    assert trouble(pod(), [warning("Unhealthy", "HTTP probe failed with statuscode: 404")]).failing


def test_a_back_off_after_the_start_means_that_the_status_is_late():
    assert "keeps crashing" in unreported_crash(pod(ready=True), [warning("BackOff", "Back-off restarting")]).reason
    assert unreported_crash(pod(ready=True), [warning("BackOff", "Back-off restarting", STARTED)]) is None


@pytest.mark.parametrize(("written", "since", "lag"), [("01", 0, 0), ("09", 0, 9), ("09", 2e9, 0)])
def test_how_late_a_kubelet_reports(written, since, lag):
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": STARTED}
    write = {"subresource": "status", "time": f"2027-01-01T00:00:{written}Z"}
    assert report_lag({"metadata": {"managedFields": [write]}, "status": {"conditions": [ready]}}, since) == lag


def test_events_from_before_the_last_change_are_left_out():
    writes = [{"time": "2027-01-01T00:00:10Z"}, {"time": "2027-01-01T00:00:50Z", "subresource": "status"}]
    old, new = warning("FailedCreate", "quota", "2027-01-01T00:00:09Z"), warning("FailedCreate", "account")
    assert since_last_write([old, new], {"metadata": {"managedFields": writes}}) == [new]


@pytest.mark.parametrize(("ended", "uptime"), [("00:00:03", 10), ("00:01:00", 65), ("09:00:00", 10)])
def test_a_restarted_container_must_outlast_its_last_run_unless_that_was_long(ended, uptime):
    last_run = {"startedAt": "2027-01-01T00:00:00Z", "finishedAt": f"2027-01-01T{ended}Z"}
    assert required_uptime({"lastState": {"terminated": last_run}}) == uptime


PROBED, BARE = {"name": "a", "readinessProbe": {}}, {"name": "b"}


@pytest.mark.parametrize(
    ("spec", "pod_spec", "watched"),
    [
        ({}, {"containers": [PROBED]}, False),
        ({}, {"containers": [PROBED, BARE]}, True),
        ({}, {"containers": [PROBED], "initContainers": [BARE]}, False),
        ({}, {"containers": [PROBED], "initContainers": [BARE | {"restartPolicy": "Always"}]}, True),
        ({"minReadySeconds": 1}, {"containers": [BARE]}, False),
        ({"replicas": 0}, {"containers": [BARE]}, False),
    ],
)
def test_which_workloads_are_watched(spec, pod_spec, watched):
    assert needs_watch({"kind": "Deployment", "spec": spec | {"template": {"spec": pod_spec}}}) is watched


def test_progress_is_told_by_ordinal():
    stateful_set = {
        "kind": "StatefulSet",
        "metadata": {"name": "db"},
        "spec": {"replicas": 6, "ordinals": {"start": 8}},
        "status": {"updateRevision": "new"},
    }
    states = {8: ("old", True), 9: ("old", True), 10: ("old", True), 11: ("new", False), 12: ("new", True)}
    pods = [pod(name=f"db-{n}", labels={"controller-revision-hash": r}, ready=ok) for n, (r, ok) in states.items()]
    assert with_pods(stateful_set, Pending("4 of 6"), pods, []) == Pending(
        "4 of 6 (db-8..10 old, db-11 starting, db-12 ready, db-13 to come)"
    )


@pytest.mark.parametrize(("revision", "verdict"), [("1", Pending), ("2", Broken)])
def test_only_the_current_revision_fails_a_rollout(revision, verdict):
    daemon_set = {"kind": "DaemonSet", "metadata": {"annotations": {"deprecated.daemonset.template.generation": "2"}}}
    pods = [pod("InvalidImageName", labels={"pod-template-generation": revision})]
    assert type(with_pods(daemon_set, Pending("0 of 1"), pods, troubled(daemon_set, pods))) is verdict


def test_a_deadline_belongs_to_the_replica_set_that_it_names():
    message = 'ReplicaSet "web-1" has timed out progressing.'
    status = {"conditions": [{"type": "Progressing", "reason": "ProgressDeadlineExceeded", "message": message}]}
    assert blames_earlier_rollout({"status": status}, {"metadata": {"name": "web-2"}})
    assert not blames_earlier_rollout({"status": status}, {"metadata": {"name": "web-1"}})
