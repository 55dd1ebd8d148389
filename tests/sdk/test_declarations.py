"""What a program's declarations become in the graph."""

import pytest

from kubewright.graph.errors import Source
from kubewright.graph.nodes import Options, Timeouts
from kubewright.graph.values import Default, Get, Ref, Secret, SecretConfig


def test_keywords_become_wire_names_and_nested_keys_are_never_recased(graph_of):
    [node] = graph_of('core.Secret("db", string_data={"snake_key": "a", "camelKey": "b"})').nodes
    data = {"snake_key": "a", "camelKey": "b"}
    assert node.inputs == {"apiVersion": "v1", "kind": "Secret", "metadata": {}, "stringData": data}
    assert (node.type, node.name, node.source) == ("object", "db", Source("__main__.py", 4))


def test_empty_values_stay_distinct_and_inputs_are_copied(graph_of):
    [node] = graph_of("""
        import enum
        spec = {"null": None, "list": (), "map": {}, "int": 1, "float": 1.0, "enum": enum.StrEnum("E", "a").a}
        kw.CustomResource("w", api_version="a.test/v1", kind="W", spec=spec, extra=None)
        spec["map"]["late"] = 1
    """).nodes
    assert repr(node.inputs["spec"]) == "{'null': None, 'list': [], 'map': {}, 'int': 1, 'float': 1.0, 'enum': 'a'}"
    assert node.inputs["extra"] is None and "status" not in node.inputs


def test_outputs_are_paths_in_wire_names(graph_of):
    exports = graph_of("""
        service = core.Service("web")
        custom = kw.CustomResource("w", api_version="a.test/v1", kind="W")
        kw.export("ips", service.spec.cluster_ips[0])
        kw.export("port", service.spec.ports[0].target_port)
        kw.export("label", service.metadata.labels["a.b/c"])
        kw.export("custom", [custom.status.someField[1]["-x"], custom.metadata.resource_version, custom.api_version])
        kw.export("secret", kw.secret(service.spec).load_balancer_ip)
        kw.export("fallback", service.spec.external_name.or_else("none"))
        kw.export("whole", service)
    """).exports
    assert exports == {
        "ips": Ref(0, ("spec", "clusterIPs", 0)),
        "port": Ref(0, ("spec", "ports", 0, "targetPort")),
        "label": Ref(0, ("metadata", "labels", "a.b/c")),
        "custom": [
            Ref(1, ("status", "someField", 1, "-x")),
            Ref(1, ("metadata", "resourceVersion")),
            Ref(1, ("apiVersion",)),
        ],
        "secret": Get(Secret(Ref(0, ("spec",))), ("loadBalancerIP",)),
        "fallback": Default(Ref(0, ("spec", "externalName")), "none"),
        "whole": Ref(0),
    }


def test_every_option(graph_of):
    *_, node = graph_of("""
        from datetime import timedelta
        other, settings = kw.Cluster("other", context="b"), core.ConfigMap("settings")
        apps.Deployment("web", opts=kw.Options(
            depends_on=[settings], cluster=other, protect=True, retain_on_delete=False, ignore_changes=["a"],
            replace_on_changes=["b"], skip_await=True, wait_for=["condition=X"], restart_on=[settings], adopt=True,
            force_conflicts=True, timeouts=kw.Timeouts(create="1m30s", update=2.5, delete=timedelta(hours=1)),
        ))
    """).nodes
    timeouts = Timeouts(90, 2.5, 3600)
    assert node.options == Options(
        (1,), 0, True, False, ("a",), ("b",), timeouts, True, ("condition=X",), (1,), (), True, True
    )


def test_patches_and_reads(graph_of):
    nodes = graph_of("""
        apps.Deployment.patch("dns", metadata={"namespace": "kube-system"}, spec={"replicas": 3})
        kw.Patch("mine", api_version="a.test/v1", kind="W", metadata={"name": "theirs"})
        core.Service.read("kubernetes", namespace="default")
    """).nodes
    assert [(node.type, node.name, node.inputs["metadata"]) for node in nodes] == [
        ("patch", "dns", {"name": "dns", "namespace": "kube-system"}),
        ("patch", "mine", {"name": "theirs"}),
        ("read", "kubernetes", {"name": "kubernetes", "namespace": "default"}),
    ]


def test_component_inputs_take_their_wire_names_and_can_be_read_back(graph_of):
    graph = graph_of("""
        from pathlib import PureWindowsPath
        release = kw.Release(
            "db", chart="repo/db", version=None, value_yaml_files=[PureWindowsPath("a\\\\b.yaml")],
            values={"snake_key": None}, disable_crd_hooks=True, skip_crds=True,
        )
        kw.export("out", [release.value_yaml_files, release.values.someKey, release.resources, release.status.revision])
        kw.export("ip", release.get(core.Service, "data/db").spec.cluster_ip)
    """)
    release, child = graph.nodes
    assert release.inputs == {
        "chart": "repo/db",
        "valueYamlFiles": ["a/b.yaml"],
        "values": {"snake_key": None},
        "disableCRDHooks": True,
        "skipCrds": True,
    }
    paths = [("valueYamlFiles",), ("values", "someKey"), ("resources",), ("status", "revision")]
    assert graph.exports == {"out": [Ref(0, path) for path in paths], "ip": Ref(1, ("spec", "clusterIP"))}
    assert (child.type, child.parent, child.source.line) == ("child", 0, 10)
    assert child.inputs == {"apiVersion": "v1", "kind": "Service", "name": "data/db"}


def test_a_component_holds_what_its_init_or_with_block_declares(graph_of):
    nodes = graph_of("""
        class Base(kw.Component):
            def __init__(self, name):
                super().__init__(name)
                core.ConfigMap(f"{name}-base")

        class Derived(Base):
            def __init__(self, name):
                super().__init__(name)
                Base("inner")
                core.ConfigMap("derived")

        class Plain(kw.Component):
            pass

        import dataclasses

        @dataclasses.dataclass
        class Data(kw.Component):
            name: str

            def __post_init__(self):
                super().__init__(self.name)
                self.settings = core.ConfigMap("field")

        app = Derived("app")
        Data("data")
        Plain("plain")
        core.ConfigMap("outside")
        with kw.Component("block"):
            core.ConfigMap("inside")
            core.ConfigMap("moved", opts=kw.Options(parent=app))
        core.ConfigMap("last")
    """).nodes
    assert {node.name: None if node.parent is None else nodes[node.parent].name for node in nodes} == {
        **dict.fromkeys(["app", "data", "plain", "outside", "block", "last"]),
        **dict.fromkeys(["app-base", "inner", "derived", "moved"], "app"),
        "inner-base": "inner",
        "field": "data",
        "inside": "block",
    }


def test_config_is_typed(graph_of):
    exports = graph_of(
        """
        get = kw.config.get
        kw.export("values", [get("text"), get("count", int), get("flag", bool), get("zones", list[str])])
        kw.export("others", [get("absent", default=None), kw.config.project(), kw.config.stack()])
        kw.export("secrets", [kw.config.secret("password"), kw.config.secret("text")])
        """,
        config={"text": "a", "count": "3", "flag": "false", "zones": ["x"]},
        secret_names=frozenset({"password"}),
    ).exports
    assert exports == {
        "values": ["a", 3, False, ["x"]],
        "others": [None, "shop", "dev"],
        "secrets": [SecretConfig("password"), Secret("a")],
    }


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('f"http://{ip}"', "cannot be turned into text\n  Build the text with kw.format"),
        ("str(ip)", "cannot be turned into text"),
        ('"%s" % ip', "cannot be turned into text"),
        ('"a" + ip', "cannot be added to"),
        ("ip or 1", "cannot be used as a condition"),
        ('ip == "None"', "cannot be compared"),
        ("list(service.spec.ports)", "cannot be looped over"),
        ("range(service.metadata.generation)", "cannot be turned into a number"),
        ("service.spec.ports[:1]", "cannot be indexed by a slice"),
        ('core.ConfigMap("c", data={"a": str([ip])})', "ConfigMap c: data.a holds the repr of an Output"),
        ('core.ConfigMap("c", data={"a": f"{service}"})', "data.a holds the repr of an Output"),
        ("service.spec = {}", "cannot set 'spec'"),
        ('service.metadata.name = "other"', "cannot set 'name'"),
        ('service.metadata.labels["a"] = "b"', "cannot set 'a'"),
        ('core.Secret("s", opts=kw.Options(timeouts=0))', "more than zero"),
        ("import not_installed", "the program's libraries"),
        ("ip.upper()", "no field 'upper'"),
        ("service.spec.clusterIP", "ServiceSpec has no field 'clusterIP'\n  Did you mean cluster_ip?"),
        ('core.Secret("s", stringData={})', "Did you mean string_data?"),
        ('core.Secret("s", kind="Other")', "Secret sets `kind` itself"),
        ('core.Secret("s", data={"a": b"x"})', "Secret s: data.a is bytes"),
        ('core.Secret("s", data={"a": "\\ud800"})', "data.a holds a lone surrogate"),
        ('core.Secret("s", data={ip: "x"})', "data has a key of type Output"),
        ('core.Service("s", spec={"ports": [{"port": {80}}]})', "spec.ports[0].port is of type set"),
        ('kw.export("x", float("nan"))', "is nan"),
        ('a = []; a.append(a); kw.export("x", a)', "contains itself"),
        ('kw.export("x", 1); kw.export("x", 2)', "exported twice"),
        ("core.Secret(ip)", "its name in the program, as plain text"),
        ('core.Secret("s", opts={"protect": True})', "`opts` takes kw.Options"),
        ('core.Secret("s", opts=kw.Options(depends_on=service))', "Write depends_on=[...]"),
        ('core.Secret("s", opts=kw.Options(depends_on=[ip]))', "takes resources or components"),
        ('core.Secret("s", opts=kw.Options(ignore_changes="data"))', "Write ignore_changes=[...]"),
        ('core.Secret("s", opts=kw.Options(protect="false"))', "takes True or False"),
        ('core.Secret("s", opts=kw.Options(cluster=service))', "takes a cluster"),
        ('core.Secret("s", opts=kw.Options(timeouts="soon"))', "Secret s: 'soon' is not a duration"),
        ('core.Secret("s", opts=kw.Options(timeouts=-1))', "'-1' is not a duration"),
        ('kw.Chart("c", chart="x", valeus={})', "Did you mean values?"),
        ('kw.Chart("c")', "Chart needs `chart`"),
        ('kw.ConfigGroup("g").get("Service", "x")', "takes a generated class"),
        ("""kw.format('{"a": {}}', ip)""", "Write {{ and }}"),
        ('kw.config.get("replica")', "Did you mean replicas?"),
        ('kw.config.get("replicas", int)', "'replicas' has the wrong type"),
        ('kw.config.get("password")', "kw.config.secret('password')"),
        ('type("App", (kw.Component,), {"__init__": lambda self: None})()', "must call super().__init__"),
    ],
)
def test_a_mistake_is_explained_at_its_line(error_of, line, said):
    program = f'service = core.Service("web")\nip = service.spec.cluster_ip\n{line}'
    error = error_of(program, config={"replicas": "many"}, secret_names=frozenset({"password"}))
    assert error.startswith("__main__.py:6: ") and said in error
