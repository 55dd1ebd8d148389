"""What a reviewer must not miss, as pure rules."""

import json
from copy import deepcopy

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.stacks import deployment, job, pod_template, service, thing, widgets

from kubewright.contracts.steps import Operation
from kubewright.engine.plan.highlights import highlights_of
from kubewright.graph.diff import differences
from kubewright.graph.identity import key_of

RBAC = "rbac.authorization.k8s.io/v1"


def found(before, after, secret=(), key=None, **more):
    action = more.pop("action", "update" if before else "create")
    diff = tuple(differences(before, after)) if before else ()
    operation = Operation(action, key or key_of(after), "v1", before, after, diff, declared=after, **more)
    return highlights_of(operation, secret)


def said(topic, *args, **more):
    return [" ".join([item.text, *item.items]) for item in found(*args, **more) if item.topic == topic]


def images(*args, **more):
    return [(item.text, item.before, item.after) for item in found(*args, **more) if item.topic == "image"]


def with_pod(manifest, **fields):
    manifest = deepcopy(manifest)
    manifest["spec"]["template"]["spec"] |= fields
    return manifest


@pytest.mark.parametrize(
    "make",
    [
        lambda image: deployment("web", image=image),
        lambda image: job("web", image=image),
        lambda image: thing("v1", "Pod", "web", spec=pod_template("web", image=image)["spec"]),
        lambda image: thing("apps/v1", "DaemonSet", "web", spec={"template": pod_template("web", image=image)}),
        lambda image: thing("batch/v1", "CronJob", "web", spec={"jobTemplate": job("web", image=image)}),
    ],
)
def test_the_image_of_each_kind_of_workload(make):
    assert images(make("a:1"), make("a:2")) == [("container app", "a:1", "a:2")]
    assert images(None, make("a:2")) == [("container app", None, "a:2")]
    assert images(make("a:1"), make("a:1")) == []


def test_images_in_init_containers_volumes_arguments_and_variables():
    def version(tag):
        args = [f"--reloader=quay.io/a/reloader:{tag}", "--sidecar-image", f"busybox:{tag}", f"--db=db:543{tag}"]
        args += [f"--also=r.io/b:{tag}", "--also=r.io/c:1", f"--url=http://a/b:{tag}"]
        web = deployment("web", args=args, env=[{"name": "RELATED", "value": f"r.io:5000/d@sha256:ab{tag}"}])
        volumes = [{"name": "model", "image": {"reference": f"model:{tag}"}}]
        return with_pod(web, initContainers=[{"name": "init", "image": f"init:{tag}"}], volumes=volumes)

    assert [(place, after) for place, _, after in images(version(1), version(2))] == [
        ("container init", "init:2"),
        ("container app, argument --reloader", "quay.io/a/reloader:2"),
        ("container app, argument --sidecar-image", "busybox:2"),
        ("container app, argument --also", "r.io/b:2"),
        ("container app, variable RELATED", "r.io:5000/d@sha256:ab2"),
        ("volume model", "model:2"),
    ]


def test_images_in_custom_resources():
    def version(tag):
        spec = {"image": f"p:{tag}", "thanos": {"image": {"repository": "t", "tag": tag}}, "labels": {"image": tag}}
        return thing("a.io/v1", "Prometheus", "p", spec=spec | {"containers": [{"name": "c", "image": f"c:{tag}"}]})

    assert images(version("1"), version("2")) == [
        ("spec.image", "p:1", "p:2"),
        ("spec.thanos.image", "t:1", "t:2"),
        ("spec.containers[name=c].image", "c:1", "c:2"),
    ]


def test_a_secret_is_seen_to_change_and_is_not_shown():
    secret = [("spec", "template", "spec", "containers", "app", "image")]
    old, new = deployment("web", image="a:old"), deployment("web", image="a:new")
    assert images(old, new, secret) == [("container app", "(hidden)", "(hidden)")]
    assert images(old, old, secret) == []


@pytest.mark.parametrize(
    ("kind", "spec", "expected"),
    [
        ("Deployment", {}, ["Pods restart"]),
        ("Deployment", {"strategy": {"type": "Recreate"}}, ["Pods all stop before the new ones start"]),
        ("Deployment", {"paused": True}, []),
        ("Deployment", {"replicas": 0}, []),
        ("ReplicaSet", {}, []),
        ("DaemonSet", {"updateStrategy": {"type": "OnDelete"}}, []),
        ("StatefulSet", {"updateStrategy": {"rollingUpdate": {"partition": 2}}}, ["Pods restart from ordinal 2 up"]),
    ],
)
def test_pods_restart_for_a_new_template(kind, spec, expected):
    old, new = (deployment("web", spec=spec, annotations={"a": text}) | {"kind": kind} for text in "12")
    assert said("restart", old, new) == expected


def test_pods_restart_with_a_replacement_unless_they_are_kept():
    old, new = deployment("web"), deployment("web", spec={"replicas": 3})
    assert said("restart", old, new) == said("restart", None, new) == []
    assert said("restart", old, new, action="replace") == ["Pods all stop before the new ones start"]
    assert said("restart", old, new, action="replace", orphans=True) == []


def binding(role, *subjects, namespace=None):
    kind, metadata = ("RoleBinding", {"namespace": namespace}) if namespace else ("ClusterRoleBinding", None)
    return thing(RBAC, kind, "b", metadata, roleRef={"kind": "ClusterRole", "name": role}, subjects=list(subjects))


def test_a_binding_says_who_gets_which_role():
    web, team = {"kind": "ServiceAccount", "name": "web", "namespace": "shop"}, {"kind": "Group", "name": "team"}
    assert said("rbac", None, binding("cluster-admin", web)) == [
        "grants ClusterRole cluster-admin cluster-wide to ServiceAccount shop/web"
    ]
    local = binding("view", {"kind": "ServiceAccount", "name": "web"}, namespace="shop")
    assert said("rbac", local, binding("view", team, web, namespace="shop")) == [
        "grants ClusterRole view in namespace shop to Group team"
    ]
    assert said("rbac", binding("view", web), binding("edit", web)) != []
    assert said("rbac", binding("view", web, team), binding("view", web)) == []


def rule(verbs, resources, groups="", **more):
    return {"verbs": verbs.split(), "resources": resources.split(), "apiGroups": [groups], **more}


def role(*rules, **more):
    return thing(RBAC, "ClusterRole", "r", rules=list(rules), **more)


def test_a_role_names_only_what_is_new_and_the_dangerous_first():
    old = role(rule("get list", "pods"), rule("*", "deployments", "apps"))
    new = role(rule("list get watch", "pods"), rule("patch", "deployments deployments/scale", "apps"))
    new["rules"].append(rule("get", "secrets", resourceNames=["db"]))
    assert said("rbac", old, new) == [
        "allows get on secrets named db",
        "allows watch on pods",
        "allows patch on deployments.apps/scale",
    ]
    assert said("rbac", new, role(*reversed(new["rules"]))) == []


def test_aggregation_widens_other_roles():
    labelled = role(rule("get", "pods"), metadata={"labels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}})
    assert said("rbac", role(rule("get", "pods")), labelled) == ["adds its rules to ClusterRole view"]
    assert said("rbac", labelled, labelled) == []
    selecting = role(aggregationRule={"clusterRoleSelectors": [{"matchLabels": {"a": "b"}}]})
    assert said("rbac", role(), selecting) == ["takes on the rules of ClusterRoles with a=b"]


def ingress(*hosts):
    rules = [{"host": host, "http": {"paths": [{"path": "/"}]}} for host in hosts]
    return thing("networking.k8s.io/v1", "Ingress", "web", spec={"rules": rules})


def balancer(metadata=None, **spec):
    return service("web", metadata, type="LoadBalancer", **spec)


INTERNAL = {"annotations": {"networking.gke.io/load-balancer-type": "Internal"}}
HOST_ACCESS = with_pod(
    deployment("web", securityContext={"privileged": True}, ports=[{"containerPort": 80, "hostPort": 8080}]),
    hostPID=True,
    volumes=[{"name": "root", "hostPath": {"path": "/"}}],
)
HTTP_ROUTE = thing(
    "gateway.networking.k8s.io/v1", "HTTPRoute", "web", spec={"hostnames": ["a.io"], "parentRefs": [{"name": "edge"}]}
)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (None, service("web"), []),
        (service("web"), balancer(), ["opens a LoadBalancer on port 80/TCP"]),
        (balancer(ports=[{"port": 80, "protocol": "TCP"}]), balancer(), []),
        (balancer(), balancer(loadBalancerSourceRanges=["10.0.0.0/8"]), []),
        (balancer(loadBalancerSourceRanges=["10.0.0.0/8"]), balancer(loadBalancerSourceRanges=["10.1.0.0/16"]), []),
        (balancer(loadBalancerSourceRanges=["10.0.0.0/8"]), balancer(), ["lets in any address"]),
        (balancer(INTERNAL), balancer(), ["may become public: networking.gke.io/load-balancer-type is now unset"]),
        (ingress("a.io"), ingress("a.io", "b.io"), ["routes b.io/"]),
        (None, HTTP_ROUTE, ["routes a.io from edge"]),
        (
            deployment("web"),
            HOST_ACCESS,
            ["uses hostPID", "mounts the node's /", "runs the privileged container app", "opens the node's port 8080"],
        ),
        (HOST_ACCESS, HOST_ACCESS, []),
    ],
)
def test_new_exposure(before, after, expected):
    assert said("exposure", before, after) == expected


def crd(**properties):
    definition, _ = widgets({"type": "object", "properties": properties})
    return definition


TEXT = {"type": "string"}


@pytest.mark.parametrize(
    ("wide", "narrow", "cause"),
    [
        (TEXT, TEXT | {"enum": ["a"]}, "enum"),
        (TEXT | {"enum": ["a", "b"]}, TEXT | {"enum": ["a"]}, "enum"),
        (TEXT | {"maxLength": 9}, TEXT | {"maxLength": 3}, "maxLength"),
        ({"type": "integer"}, {"type": "integer", "minimum": 0}, "minimum"),
        ({"type": "number"}, {"type": "integer"}, "type"),
        ({"x-kubernetes-int-or-string": True, "anyOf": [{"type": "integer"}, TEXT]}, TEXT, "type"),
        (TEXT, TEXT | {"pattern": "^a"}, "pattern"),
        (TEXT, TEXT | {"x-kubernetes-validations": [{"rule": "self != ''"}]}, "validation rule"),
        ({"type": "object", "x-kubernetes-preserve-unknown-fields": True}, {"type": "object"}, "unknown fields"),
        ({"type": "array"}, {"type": "array", "x-kubernetes-list-type": "set"}, "unique items"),
    ],
)
def test_a_narrower_field_is_named_and_a_wider_one_is_not(wide, narrow, cause):
    assert said("schema", crd(size=wide), crd(size=narrow)) == [f"v1 narrows spec.size ({cause})"]
    assert said("schema", crd(size=narrow), crd(size=wide)) == []


def test_another_pattern_may_narrow():
    old, new = crd(size=TEXT | {"pattern": "^a"}), crd(size=TEXT | {"pattern": "^b"})
    assert said("schema", old, new) == ["v1 may narrow spec.size (changed pattern)"]


def test_removed_fields_and_versions():
    def listed(**item):
        return crd(parts={"type": "array", "items": {"type": "object", **item}})

    old = listed(properties={"a": TEXT, "b": TEXT})
    old["spec"]["versions"].append({"name": "v0", "served": True})
    new = listed(properties={"a": TEXT | {"description": "new"}, "c": TEXT | {"default": ""}}, required=["a", "c"])
    assert said("schema", old, new) == [
        "no longer serves v0",
        "v1 removes spec.parts[*].b",
        "v1 narrows spec.parts[*].a (required)",
    ]


SAMPLES = [
    HOST_ACCESS,
    HTTP_ROUTE,
    ingress("a.io"),
    balancer(INTERNAL, loadBalancerSourceRanges=["10.0.0.0/8"]),
    binding("view", {"kind": "User", "name": "me"}),
    role(rule("get", "pods/log", resourceNames=["a"]), {"verbs": ["get"], "nonResourceURLs": ["/a*"]}),
    crd(size={"type": "object", "required": ["a"], "properties": {"a": TEXT | {"enum": ["a"], "maxLength": 1}}}),
    thing("a.io/v1", "Prometheus", "p", spec={"image": {"tag": "1"}, "args": ["a/b:1"], "env": [{"name": "A"}]}),
]


def spoiled(draw, value):
    """The value with one part of the wrong type."""
    if value and isinstance(value, dict | list) and draw(st.integers(0, 9)):
        place = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value = value.copy()
        value[place] = spoiled(draw, value[place])
        return value
    return draw(st.sampled_from([None, True, 7, "x", [], [[]], [None], {}, {"a": []}]))


@settings(max_examples=300)
@given(st.sampled_from(SAMPLES), st.data())
def test_a_manifest_that_the_server_has_not_checked_breaks_nothing(sample, data):
    odd = sample | {name: spoiled(data.draw, sample[name]) for name in sample.keys() - {"apiVersion", "kind"}}
    for before in (None, sample):
        json.loads(msgspec.json.encode(found(before, odd, key=key_of(sample))))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample["kind"])
def test_no_value_of_a_secret_object_is_shown(sample):
    def marked(value):
        if isinstance(value, dict):
            return {name: marked(item) for name, item in value.items()}
        return list(map(marked, value)) if isinstance(value, list) else f"canary/{value}:1"

    for before in (None, sample):
        assert b"canary" not in msgspec.json.encode(found(before, marked(sample), [()], key=key_of(sample)))
