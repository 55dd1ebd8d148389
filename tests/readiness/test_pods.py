import pytest

from kubewright.readiness.pods import LogSource, telling_logs, trouble
from kubewright.readiness.rollouts import blames_earlier_rollout, with_pods
from kubewright.readiness.verdict import Broken, Pending

BACK_OFF = 'Back-off pulling image "app:1": ErrImagePull: '


def pod(reason=None, message="", last=None, name="db-0", labels=None, image="app:1", ready=False):
    state = {"waiting": {"reason": reason, "message": message}} if reason else {"running": {"startedAt": "now"}}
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
        (pod("ErrImagePull", "app:1: not found"), "not found", False),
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
    assert telling_logs(pod("CrashLoopBackOff", last={"exitCode": 1})) == LogSource("app", previous=True)
    assert telling_logs(pod()) == LogSource("app", previous=False)
    assert telling_logs(pod("ErrImagePull")) is None


def test_progress_is_told_by_ordinal():
    stateful_set = {
        "kind": "StatefulSet",
        "metadata": {"name": "db"},
        "spec": {"replicas": 6, "ordinals": {"start": 8}},
        "status": {"updateRevision": "new"},
    }
    states = {8: ("old", True), 9: ("old", True), 10: ("old", True), 11: ("new", False), 12: ("new", True)}
    pods = [pod(name=f"db-{n}", labels={"controller-revision-hash": r}, ready=ok) for n, (r, ok) in states.items()]
    assert with_pods(stateful_set, Pending("4 of 6"), pods) == Pending(
        "4 of 6 (db-8..10 old, db-11 starting, db-12 ready, db-13 to come)"
    )


@pytest.mark.parametrize(("revision", "verdict"), [("1", Pending), ("2", Broken)])
def test_only_the_current_revision_fails_a_rollout(revision, verdict):
    daemon_set = {"kind": "DaemonSet", "metadata": {"annotations": {"deprecated.daemonset.template.generation": "2"}}}
    pods = [pod("InvalidImageName", labels={"pod-template-generation": revision})]
    assert type(with_pods(daemon_set, Pending("0 of 1"), pods)) is verdict


def test_a_deadline_belongs_to_the_replica_set_that_it_names():
    message = 'ReplicaSet "web-1" has timed out progressing.'
    status = {"conditions": [{"type": "Progressing", "reason": "ProgressDeadlineExceeded", "message": message}]}
    assert blames_earlier_rollout({"status": status}, {"metadata": {"name": "web-2"}})
    assert not blames_earlier_rollout({"status": status}, {"metadata": {"name": "web-1"}})
