"""Plan, up, prune and destroy, and what state remembers between them."""

from support.stacks import config_map, deployment, events_of, service, thing


def test_a_stack_from_nothing_to_nothing(stack):
    stack.write(config_map("a"), config_map("b"), deployment("web"), service("web"))
    assert "new stack" in stack.plan("--detailed-exitcode", code=2).stdout
    assert stack.kubectl("get", "secrets,leases,deployments", "-o", "name") == ""

    events = events_of(stack.up("--json"))
    assert events[-1]["succeeded"] and stack.live("deployment/web")["status"]["availableReplicas"] == 1
    stack.plan("--detailed-exitcode", code=0)

    elsewhere = stack.sibling().write(config_map("a", key="new"), deployment("web"), service("web"))
    changes = elsewhere.changes()
    assert changes["ConfigMap/a"]["diff"] == [{"path": "data.key", "before": "value", "after": "new"}]
    assert changes["ConfigMap/b"]["action"] == "delete" and len(changes) == 2
    elsewhere.up()
    assert stack.live("configmap/b") is None

    assert {one["status"] for one in stack.run("status", "--json").json["objects"]} == {"ready"}
    assert [run["changes"] for run in stack.run("history", "--json").json] == [
        {"create": 4},
        {"update": 1, "delete": 1},
    ]
    stack.destroy()
    assert stack.kubectl("get", "all,secrets,leases", "-o", "name") == ""
    assert "there is no stack shop/default" in stack.destroy(code=1).stderr


def test_without_a_terminal_or_yes_up_only_shows_the_plan(stack):
    result = stack.write(config_map("a")).run("up", *stack.inputs, code=1)
    assert "+ ConfigMap" in result.stdout and "--yes" in result.stderr
    assert stack.kubectl("get", "secrets", "-o", "name") == ""
    assert stack.live("configmap/a") is None


def test_an_empty_input_prunes_nothing(stack):
    stack.write(config_map("a")).up()
    assert "no objects" in stack.write().up(code=1).stderr
    assert "no objects" in stack.run("up", "-f", "*.json", "--yes", code=1).stderr
    assert stack.live("configmap/a")


def test_nothing_is_pruned_after_a_failure(stack):
    stack.write(config_map("old")).up()
    stack.write(deployment("web", image="nginx:does-not-exist")).up(code=1)
    assert stack.live("configmap/old")


def test_how_an_object_is_spelled_is_no_part_of_its_identity(stack, proxy):
    scaler = thing("autoscaling/v1", "HorizontalPodAutoscaler", "web")
    scaler["spec"] = {"maxReplicas": 3, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "x"}}
    stack.write(scaler, config_map("a"), config_map("b")).up()
    uids = stack.uid("hpa/web"), stack.uid("configmap/a")
    stack.write(config_map("a", {"namespace": stack.namespace}), scaler | {"apiVersion": "autoscaling/v2"})
    (stack.folder / "app.yaml").rename(stack.folder / "moved.yaml")
    stack.inputs = ["-f", "moved.yaml"]
    assert stack.actions() == {"HorizontalPodAutoscaler/web": "update", "ConfigMap/b": "delete"}
    stack.up("--kubeconfig", proxy.kubeconfig)
    assert (stack.uid("hpa/web"), stack.uid("configmap/a")) == uids
    deletes = [seen for seen in proxy.writes if seen.method == "DELETE"]
    assert [seen.path.rpartition("/")[2] for seen in deletes if "leases" not in seen.path] == ["b"]
    assert all(b'"uid"' in seen.body for seen in deletes)


def test_a_target_limits_writes_and_deletes(stack):
    stack.write(config_map("a"), config_map("b"), config_map("c")).up()
    stack.write(config_map("a", key="new"), config_map("b", key="new")).up("--target", "ConfigMap/a")
    assert stack.actions() == {"ConfigMap/b": "update", "ConfigMap/c": "delete"}
    assert "matches nothing" in stack.up("--target", "nope", code=1).stderr
    stack.destroy("--target", "b")
    assert stack.actions() == {"ConfigMap/b": "create", "ConfigMap/c": "delete"}


def test_manifests_from_standard_input(stack):
    text = (stack.write(config_map("a")).folder / "app.yaml").read_text()
    stack.run("up", "-f", "-", "--yes", input=text)
    assert stack.actions() == {}


def test_a_stack_in_another_namespace_is_pointed_out(stack):
    stack.project = stack.namespace
    stack.write(config_map("a")).up()
    lost = stack.sibling(stack.project, "kube-node-lease").write(config_map("a"))
    assert stack.namespace + "; -n chooses it" in lost.plan().stdout
    assert stack.namespace + "; -n chooses it" in lost.destroy(code=1).stderr


def test_lost_state_finds_its_objects_again(stack):
    stack.write(config_map("a"), deployment("web")).up()
    uid = stack.uid("deployment/web")
    stack.kubectl("delete", "secrets", "--all")
    assert stack.actions() == {}
    stack.up()
    assert stack.uid("deployment/web") == uid
    stack.destroy()
    assert stack.live("deployment/web") is None


def test_a_state_namespace_goes_with_its_last_stack(stack, kubectl):
    first = stack.sibling("one", f"{stack.namespace}-new").write(config_map("a"))
    second = first.sibling("two").write(config_map("b"))
    first.up(), second.up()
    first.destroy()
    assert second.actions() == {}
    second.destroy("--no-wait")
    assert (stack.live(f"namespace/{first.namespace}") or {"status": {}})["status"].get("phase") != "Active"
