"""`--adopt`, from each way of making an object."""

import base64
import json

import pytest
from support.stacks import config_map, deployment, service, thing

from kubewright.graph import fieldpath
from kubewright.graph.diff import differences
from kubewright.ssa.compare import comparable

CANARY = "canary-4f9c1e7a"
ENV = [{"name": "KEPT", "value": "1"}]


def secret(**data):
    return thing("v1", "Secret", "db", stringData=data)


def old_objects():
    labels = {"labels": {"old": "yes", "later": "yes"}}
    budget = thing("policy/v1", "PodDisruptionBudget", "web", spec={"maxUnavailable": 1, "selector": {}})
    budget["spec"]["unhealthyPodEvictionPolicy"] = "AlwaysAllow"
    return [
        deployment("web", labels, {"minReadySeconds": 0, "revisionHistoryLimit": 3}, env=ENV),
        service("web", sessionAffinity="ClientIP"),
        config_map("settings", kept="1", old="2", later="3"),
        secret(password=CANARY, old=f"{CANARY}-old"),
        budget,
    ]


def new_objects(**later):
    return [
        deployment("web", {"labels": dict.fromkeys(later, "yes")}, env=ENV),
        service("web"),
        config_map("settings", kept="changed", **later),
        secret(password=CANARY),
        thing("policy/v1", "PodDisruptionBudget", "web", spec={"maxUnavailable": 1, "selector": {}}),
    ]


def like_pulumi(origin, objects, manager, *verb, **annotations):
    for item in objects:
        item["metadata"]["annotations"] = {"pulumi.com/autonamed": "true"} | annotations
    origin.by_kubectl(objects, *verb, f"--field-manager={manager}")


MAKERS = {
    "client-side": lambda origin, objects: origin.by_kubectl(objects),
    "server-side": lambda origin, objects: origin.by_kubectl(objects, "apply", "--server-side"),
    "own-manager": lambda origin, objects: origin.by_kubectl(objects, "apply", "--server-side", "--field-manager=ci"),
    "create": lambda origin, objects: origin.by_kubectl(objects, "create", "--save-config"),
    "helm": lambda origin, objects: origin.by_helm(objects),
    "helm-3": lambda origin, objects: origin.by_helm(objects, program="helm-3"),
    "pulumi": lambda origin, objects: like_pulumi(
        origin, objects, "pulumi-kubernetes-0a1b2c3d", "apply", "--server-side"
    ),
    "pulumi-client-side": lambda origin, objects: like_pulumi(origin, objects, "pulumi-kubernetes", "create"),
    "stack": lambda origin, objects: origin.sibling("old").write(*objects).up("--no-wait"),
}


def live_objects(origin):
    found = json.loads(
        origin.kubectl("get", "deploy/web", "svc/web", "cm/settings", "secret/db", "pdb/web", "-o", "json")
    )
    return {f"{item['kind']}/{item['metadata']['name']}": item for item in found["items"]}


@pytest.mark.parametrize("maker", MAKERS)
def test_the_diff_is_exact_nothing_restarts_and_dropped_fields_go(origin, maker):
    MAKERS[maker](origin, old_objects())
    identities, before = origin.settled(), live_objects(origin)

    planned = origin.write(*new_objects(later="3")).changes("--adopt")
    shown = origin.up("--adopt")
    after = live_objects(origin)
    for name, change in planned.items():
        happened = [
            fieldpath.spell(change.path) for change in differences(comparable(before[name]), comparable(after[name]))
        ]
        assert (change["action"], sorted(field["path"] for field in change["diff"])) == ("adopt", sorted(happened))
    assert planned.keys() == before.keys()
    assert origin.identities() == identities
    assert after["Deployment/web"]["spec"]["revisionHistoryLimit"] == 10
    assert after["Secret/db"]["data"].keys() == {"password"}
    assert "annotations" not in after["Secret/db"]["metadata"]
    everything = json.dumps(planned) + shown.stdout + shown.stderr
    assert CANARY not in everything and base64.b64encode(CANARY.encode()).decode() not in everything

    origin.write(*new_objects()).up()
    after = live_objects(origin)
    assert after["ConfigMap/settings"]["data"] == {"kept": "changed"}
    assert "later" not in after["Deployment/web"]["metadata"]["labels"]


def test_a_hand_edit_that_the_program_declares_can_be_dropped_later_and_another_stays(origin):
    origin.by_kubectl([deployment("web")])
    origin.kubectl("set", "env", "deploy/web", "DECLARED=1", "BY_HAND=2")
    origin.write(deployment("web", env=[{"name": "DECLARED", "value": "1"}]))
    change = origin.changes("--adopt")["Deployment/web"]
    assert change["diff"] == [] and "BY_HAND" in str(change["notes"])
    origin.up("--adopt")
    origin.write(deployment("web")).up()
    [container] = origin.live("deploy/web")["spec"]["template"]["spec"]["containers"]
    assert container["env"] == [{"name": "BY_HAND", "value": "2"}]


def test_replicas_under_an_autoscaler_keep_their_value(origin):
    origin.by_kubectl([deployment("web", spec={"replicas": 3})])
    origin.kubectl("autoscale", "deploy/web", "--min=1", "--max=5")
    origin.write(deployment("web")).up("--adopt")
    assert origin.live("deploy/web")["spec"]["replicas"] == 3


def test_a_field_may_take_the_place_of_one_that_cannot_stand_beside_it(origin):
    origin.by_kubectl([deployment("web", readinessProbe={"httpGet": {"port": 80}})])
    origin.write(deployment("web", readinessProbe={"tcpSocket": {"port": 80}}))
    paths = [
        field["path"].rpartition(".readinessProbe.")[2] for field in origin.changes("--adopt")["Deployment/web"]["diff"]
    ]
    assert sorted(paths) == ["httpGet", "tcpSocket"]
    origin.up("--adopt")
    assert origin.actions() == {}


def test_a_second_applier_stops_the_adoption_only_where_it_disagrees(origin):
    origin.by_kubectl([config_map("settings", ours="1")], "create")
    origin.by_kubectl([config_map("settings", theirs="1")], "apply", "--server-side", "--field-manager=operator")
    assert "operator" in origin.write(config_map("settings", theirs="2")).up("--adopt", code=1).stderr
    origin.write(config_map("settings", ours="2")).up("--adopt")
    assert origin.live("cm/settings")["data"] == {"ours": "2", "theirs": "1"}


@pytest.mark.parametrize(("project", "command"), [("old", "up"), ("old-" + "x" * 95, "destroy")], ids=["up", "destroy"])
def test_the_stack_that_lost_an_object_never_deletes_it(origin, project, command):
    objects = [config_map("first"), config_map("second")]
    old = origin.sibling(project).write(*objects, config_map("own"))
    old.up()
    assert "the stack old" in origin.write(*objects).up(code=1).stderr
    origin.up("--adopt")
    assert "the stack shop/default" in old.up(code=1).stderr
    assert old.write(config_map("own")).actions() == {"ConfigMap/first": "forget", "ConfigMap/second": "forget"}
    getattr(old, command)()
    assert (origin.live("cm/own") is None) == (command == "destroy")
    assert origin.actions() == {}


@pytest.mark.parametrize("program", ["helm-3", "helm"])
def test_helm_uninstall_deletes_only_what_was_not_adopted(origin, program):
    origin.by_helm([config_map("adopted"), config_map("left")], program=program)
    origin.write(config_map("adopted")).up("--adopt")
    origin.helm("uninstall", "shop")
    assert origin.live("cm/left") is None
    assert origin.actions() == {}
