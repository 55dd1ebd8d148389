"""The node's rules, as pure functions of a Pod and the time."""

import math

import pytest

from kubewright.readiness.pods import trouble
from kubewright.sandbox.node.logs import read_log
from kubewright.sandbox.node.pod_status import report
from kubewright.sandbox.node.script import PREFIX, image_failure

STARTED = 1_800_000_000
PROBED = {"name": "app", "image": "a", "readinessProbe": {}}


def pod(orders=None, image="nginx:1.27", **spec):
    annotations = {PREFIX + key: value for key, value in (orders or {}).items()}
    made = {
        "metadata": {"name": "p", "namespace": "n", "uid": "u", "annotations": annotations},
        "spec": {"restartPolicy": "Always", "containers": [{"name": "app", "image": image}], **spec},
        "status": {},
    }
    return made | {"status": report(made, STARTED).status}


def after(seconds, subject):
    return report(subject, STARTED + seconds).status


CRASHING = pod({"log": "boom", "fail": "crash"})


def condition(status, kind):
    return next(entry for entry in status["conditions"] if entry["type"] == kind)


def summary(status):
    ((state, details),) = status["containerStatuses"][0]["state"].items()
    return status["phase"], details.get("reason", state), condition(status, "Ready")["status"]


@pytest.mark.parametrize(
    ("subject", "seconds", "expected"),
    [
        (pod(), 0, ("Running", "running", "True")),
        (pod(restartPolicy="Never"), 0, ("Succeeded", "Completed", "False")),
        (pod(restartPolicy="OnFailure"), 0, ("Succeeded", "Completed", "False")),
        (pod({"fail": "image-pull"}), 0, ("Pending", "ErrImagePull", "False")),
        (pod(image="nginx:missing"), 5, ("Pending", "ImagePullBackOff", "False")),
        (pod(image="NGINX:1"), 0, ("Pending", "InvalidImageName", "False")),
        (pod({"fail": "crash"}), 0, ("Running", "running", "True")),
        (pod({"fail": "crash"}), 3, ("Running", "CrashLoopBackOff", "False")),
        (pod({"fail": "crash"}), 4, ("Running", "running", "True")),
        (pod({"fail": "crash"}, containers=[PROBED]), 4, ("Running", "running", "False")),
        (pod({"fail": "exit"}, restartPolicy="Never"), 0, ("Failed", "Error", "False")),
        (pod({"fail": "oom"}, restartPolicy="Never"), 0, ("Failed", "OOMKilled", "False")),
        (pod({"fail": "unready"}), 0, ("Running", "running", "False")),
        (pod({"start-delay": "5"}), 5, ("Pending", "ContainerCreating", "False")),
        (pod({"start-delay": "5"}), 6, ("Running", "running", "True")),
        (pod(readinessGates=[{"conditionType": "example.com/open"}]), 0, ("Running", "running", "False")),
    ],
)
def test_state(subject, seconds, expected):
    assert summary(after(seconds, subject)) == expected


@pytest.mark.parametrize(
    ("image", "failure"),
    [
        ("nginx", None),
        ("localhost:5000/team/my_app:v1.2-rc.1", None),
        ("Registry.Example/a__b/c--d:1@sha256:" + "0" * 64, None),
        ("example.com/missing:1", None),
        ("nginx:does-not-exist", "image-pull"),
        ("registry.invalid:5000/app:1", "unreachable-registry"),
        ("nginx:", "invalid-image"),
        ("nginx:1:2", "invalid-image"),
        ("${IMAGE}", "invalid-image"),
        ("https://example.com/app", "invalid-image"),
        ("app@sha256:abc", "invalid-image"),
    ],
)
def test_images(image, failure):
    assert image_failure(image) == failure


@pytest.mark.parametrize("orders", [{"fail": "crsh"}, {"start-delay": "nan"}, {"container": "x"}, {"fial": "crash"}])
def test_a_mistaken_annotation_is_named(orders):
    waiting = pod(orders)["status"]["containerStatuses"][0]["state"]["waiting"]
    assert waiting["reason"] == "CreateContainerConfigError"
    assert PREFIX + next(iter(orders)) in waiting["message"]


def test_a_settled_pod_needs_no_further_write():
    subject = pod()
    later = report(subject, STARTED + 1000)
    assert (later.status, later.changes_in) == (subject["status"], math.inf)


def test_restarts_back_off():
    subject = pod({"fail": "crash"})
    counts = [after(seconds, subject)["containerStatuses"][0]["restartCount"] for seconds in (0, 2, 4, 6, 7, 12)]
    assert counts == [0, 1, 2, 2, 3, 4]


@pytest.mark.parametrize(("image", "is_missing"), [("app:missing", True), ("registry.invalid/app:1", False)])
def test_an_unreachable_registry_is_not_a_missing_image(image, is_missing):
    assert trouble(pod(image=image)).hopeless is is_missing


def test_a_failing_init_container_holds_the_others_back():
    status = after(3, pod({"fail": "crash", "container": "setup"}, initContainers=[{"name": "setup", "image": "a"}]))
    assert summary(status) == ("Pending", "PodInitializing", "False")
    assert status["initContainerStatuses"][0]["state"]["waiting"]["reason"] == "CrashLoopBackOff"
    assert condition(status, "Initialized")["message"] == "containers with incomplete status: [setup]"


@pytest.mark.parametrize(("policy", "sidecar_state"), [("Always", "running"), ("Never", "terminated")])
def test_a_sidecar_lives_as_long_as_its_pod(policy, sidecar_state):
    sidecar = {"name": "proxy", "image": "a", "restartPolicy": "Always"}
    status = pod(restartPolicy=policy, initContainers=[sidecar])["status"]
    assert list(status["initContainerStatuses"][0]["state"]) == [sidecar_state]


@pytest.mark.parametrize(
    ("subject", "query", "expected"),
    [
        (pod({"log": "a\nb\nc"}), {"tailLines": "2"}, (200, "b\nc\n")),
        (pod({"log": "a\nb"}), {"tailLines": "9"}, (200, "a\nb\n")),
        (pod({"log": "a"}), {"tailLines": "0"}, (200, "")),
        (CRASHING | {"status": after(3, CRASHING)}, {"previous": "true"}, (200, "boom\n")),
        (pod(), {"previous": "true"}, (400, 'previous terminated container "app" in pod "p" not found')),
        (pod(image="a:missing"), {}, (400, 'container "app" in pod "p" is waiting to start: image can\'t be pulled')),
    ],
)
def test_logs(subject, query, expected):
    assert read_log(subject, "app", query) == expected
