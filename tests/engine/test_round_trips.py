"""Which requests of a run overlap, and that taking the lock early gives up nothing."""

import threading

import pytest
from support.proxy import Answer
from support.stacks import config_map, deployment

from kubewright.api import Inputs, KubewrightError, Stack


@pytest.fixture
def through_proxy(stack, proxy):
    stack.write(config_map("a"), config_map("b"), deployment("web"))
    inputs = Inputs(files=["app.yaml"])
    opened = Stack(stack.folder, project="shop", namespace=stack.namespace, kubeconfig=proxy.kubeconfig, inputs=inputs)
    opened.up(wait=False)
    proxy.reset()
    return opened


def is_lock(seen):
    return seen.method == "POST" and seen.path.endswith("/leases")


def test_the_lock_the_objects_and_the_autoscalers_are_asked_for_together(stack, proxy, through_proxy):
    together = threading.Barrier(4, timeout=30)

    def meet(_):
        together.wait()

    proxy.inject(meet, when=is_lock)
    for path in ("/configmaps", "/deployments", "/horizontalpodautoscalers"):
        proxy.inject(meet, method="GET", path=path)
    stack.write(config_map("a"), config_map("b"), deployment("web", image="nginx:2"))
    through_proxy.up(wait=False)
    assert not together.broken
    assert stack.live("deployment/web")["spec"]["template"]["spec"]["containers"][0]["image"] == "nginx:2"


def test_a_run_with_nothing_to_do_does_not_wait_to_read_the_state_again(proxy, through_proxy):
    ended, answered = threading.Event(), threading.Event()

    def hold_back(_):
        ended.wait(30)
        answered.set()

    proxy.inject(hold_back, method="GET", path="/kubewright-state.", nth=2)
    through_proxy.up(wait=False)
    assert not answered.is_set()
    ended.set()


def test_no_lock_is_held_while_a_person_is_asked(stack, proxy, through_proxy):
    stack.write(config_map("a", key="new"))
    writes_when_asked = []
    through_proxy.up(wait=False, approve=lambda _: writes_when_asked.append(proxy.writes) or True)
    assert [seen.path for seen in writes_when_asked[0]] == []
    assert any(map(is_lock, proxy.requests))


def test_a_plan_that_fails_is_made_once_and_leaves_no_lock(stack, proxy, through_proxy):
    stack.write(config_map("a", key="new"))
    proxy.inject(Answer(422, "not so", reason="Invalid"), method="PATCH", times=None)
    with pytest.raises(KubewrightError, match="not so"):
        through_proxy.up(wait=False)
    assert len([seen for seen in proxy.requests if seen.method == "PATCH"]) == 1
    assert stack.kubectl("get", "leases", "-o", "name") == ""


def test_a_run_that_ends_just_before_the_lock_is_taken_voids_the_plan(stack, proxy, through_proxy):
    other = stack.sibling().write(config_map("a"), config_map("b"), config_map("theirs"), deployment("web"))

    def overtake(_):
        other.up("--no-wait")

    proxy.inject(overtake, when=is_lock)
    stack.write(config_map("a", key="new"), config_map("b"), deployment("web"))
    through_proxy.up(wait=False)
    assert stack.live("configmap/a")["data"] == {"key": "new"}
    assert stack.live("configmap/theirs") is None


def test_an_update_outlasts_a_controller_that_keeps_writing_the_object(stack, proxy, through_proxy):
    def conflict_on(patches):
        proxy.inject(Answer(409, "it has been modified", "Conflict"), when=patches, times=6)

    conflict_on(lambda seen: seen.writes and b'"path":"/spec"' in seen.body)
    conflict_on(lambda seen: seen.writes and b'"path":"/spec"' not in seen.body and b"/managedFields" in seen.body)
    stack.write(deployment("web", image="nginx"))  # Its default pull policy changes, which no apply can express.
    through_proxy.up(wait=False)
    assert stack.live("deployment/web")["spec"]["template"]["spec"]["containers"][0]["imagePullPolicy"] == "Always"
    assert len([seen for seen in proxy.writes if "/deployments/" in seen.path]) >= 14
