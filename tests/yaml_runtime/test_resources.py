"""Types, options, providers, lookups and components, as the nodes that they become."""

import pytest
from support.yaml_programs import write_program

from kubewright.graph.errors import Source
from kubewright.graph.nodes import Node, Options, Timeouts
from kubewright.graph.values import Ref, Secret
from kubewright.hosts.yaml import run
from kubewright.project.files import load_project

WIDGET = {"apiVersion": "example.com/v1", "kind": "Widget"}
CUSTOM = "{apiVersion: example.com/v1, kind: Widget}"


@pytest.mark.parametrize(
    ("token", "properties", "node_type", "inputs"),
    [
        ("kubernetes:core/v1:Pod", "~", "object", {"apiVersion": "v1", "kind": "Pod"}),
        ("kubernetes:example.com/v1:Widget", "{}", "object", WIDGET),
        ("kubernetes:example.com/v1:WidgetPatch", "{spec: []}", "patch", WIDGET | {"spec": []}),
        (
            "kubernetes:example.com/v1:WidgetList",
            "{items: []}",
            "configGroup",
            {"objs": [WIDGET | {"kind": "WidgetList", "items": []}]},
        ),
        ("kubernetes:apiextensions.k8s.io:CustomResource", CUSTOM, "object", WIDGET),
        ("kubernetes:apiextensions.k8s.io:CustomResourcePatch", CUSTOM, "patch", WIDGET),
        ("kubernetes:yaml/v2:ConfigFile", "{file: a.yaml, resourcePrefix: x}", "configFile", {"file": "a.yaml"}),
        ("kubernetes:yaml/v2:ConfigGroup", f"{{objs: [{CUSTOM}]}}", "configGroup", {"objs": [WIDGET]}),
        ("kubernetes:kustomize/v2:Directory", "{directory: d}", "directory", {"directory": "d"}),
        ("kubernetes:helm.sh/v4:Chart", "{chart: c}", "chart", {"chart": "c"}),
        ("kubernetes:helm.sh/v3:Release", "{chart: c}", "release", {"chart": "c"}),
        ("pulumi:providers:kubernetes", "{context: c, enableServerSideApply: true}", "cluster", {"context": "c"}),
        ("gke:Cluster", "{location: l}", "gkeCluster", {"location": "l"}),
        ("gke:NodePool", "{cluster: c}", "gkeNodePool", {"cluster": "c"}),
    ],
)
def test_types(graph_of, token, properties, node_type, inputs):
    graph = graph_of(f"resources:\n  one:\n    type: {token}\n    properties: {properties}")
    assert graph.nodes == [Node(node_type, "one", inputs, source=Source("kubewright.yaml", 4))]


def test_pulumis_spelling_of_crd_extensions(graph_of):
    (node,) = graph_of("""
        resources:
          crd:
            type: kubernetes:apiextensions.k8s.io/v1:CustomResourceDefinition
            properties: {spec: {versions: [{x_kubernetes_int_or_string: true, a_b: 1}]}}
    """).nodes
    assert node.inputs["spec"]["versions"] == [{"x-kubernetes-int-or-string": True, "a_b": 1}]


def test_options_and_forward_references(graph_of):
    graph = graph_of("""
        resources:
          web:
            type: kubernetes:apps/v1:Deployment
            name: front
            properties: ${properties}
            options:
              dependsOn: ['${files.resources}']
              restartOn: ${files}
              provider: ${other}
              parent: ${files}
              protect: true
              retainOnDelete: false
              import: default/front
              forceConflicts: true
              ignoreChanges: [spec.replicas]
              replaceOnChanges: ['spec.template.spec.containers[*].image']
              waitFor: condition=Ready
              customTimeouts: {create: 1m30s, delete: 5, read: 1s}
              additionalSecretOutputs: [spec]
              aliases: [{name: old}]
              deleteBeforeReplace: true
              version: 4.0.0
          files:
            type: kubernetes:yaml/v2:ConfigFile
            properties: {file: a.yaml, skipAwait: true}
            options: {providers: {kubernetes: '${other}'}, timeouts: 2m}
          other: {type: 'pulumi:providers:kubernetes'}
        variables:
          properties: {spec: {replicas: 2}}
        outputs:
          replicas: ${web.spec.replicas}
          id: ${web.id}
    """)
    web, files, _ = graph.nodes
    assert (web.name, web.parent, web.inputs["spec"]) == ("front", 1, Secret({"replicas": 2}))
    assert web.options == Options(
        depends_on=(1,),
        restart_on=(1,),
        cluster=2,
        protect=True,
        retain_on_delete=False,
        adopt=True,
        force_conflicts=True,
        ignore_changes=("spec.replicas",),
        replace_on_changes=("spec.template.spec.containers[*].image",),
        wait_for=("condition=Ready",),
        timeouts=Timeouts(create=90, delete=5),
    )
    assert files.options == Options(cluster=2, skip_await=True, timeouts=Timeouts(120, 120, 120))
    assert graph.exports["replicas"] == Secret(Ref(0, ("spec", "replicas")))
    assert graph.exports["id"].function("shop", "front") == "shop/front"


def test_the_default_provider_and_a_gke_cluster(graph_of):
    first, child, _, cluster, pool, on_gke = graph_of("""
        resources:
          first: {type: 'kubernetes:core/v1:Pod'}
          child: {type: 'kubernetes:core/v1:Pod', options: {parent: '${onGke}'}}
          default:
            type: pulumi:providers:kubernetes
            defaultProvider: true
            properties: {enablePatchForce: true}
          gke: {type: 'gke:Cluster'}
          pool: {type: 'gke:NodePool', properties: {cluster: '${gke}'}}
          onGke: {type: 'kubernetes:core/v1:Pod', options: {provider: '${gke}'}}
    """).nodes
    assert first.options == Options(cluster=2, force_conflicts=True)
    assert child.options == cluster.options == Options()
    assert on_gke.options == Options(cluster=3)
    assert (pool.options, pool.inputs) == (Options(), {"cluster": Ref(3)})


def test_lookups(graph_of):
    existing, custom, child, _ = graph_of(f"""
        resources:
          existing: {{type: 'kubernetes:core/v1:Service', get: {{id: kube-system/dns}}}}
          custom: {{type: 'kubernetes:apiextensions.k8s.io:CustomResource', get: {{id: w, state: {CUSTOM}}}}}
          child: {{type: 'kubernetes:core/v1:Service', get: {{id: db, from: '${{chart}}'}}}}
          chart: {{type: 'kubernetes:helm.sh/v4:Chart'}}
    """).nodes
    service = {"apiVersion": "v1", "kind": "Service"}
    assert (existing.type, existing.inputs) == (
        "read",
        service | {"metadata": {"namespace": "kube-system", "name": "dns"}},
    )
    assert custom.inputs == WIDGET | {"metadata": {"name": "w"}}
    assert (child.type, child.parent, child.inputs) == ("child", 3, service | {"name": "db"})


APP = """
components:
  App:
    inputs:
      port: {type: integer, default: 80}
      peer: {type: string}
    resources:
      svc:
        type: kubernetes:core/v1:Service
        properties: {spec: {port: '${port}', peer: '${peer}'}}
    outputs:
      ip: ${svc.spec.clusterIP}
"""


def test_components(graph_of):
    graph = graph_of(
        APP + "resources:\n"
        "  a: {type: 'shop:index:App', properties: {peer: '${b.ip}'}}\n"
        "  b: {type: 'shop:App', properties: {peer: none, port: 81}}\n"
        "outputs: {ip: '${a.ip}', port: '${a.port}'}"
    )
    assert [(node.type, node.name, node.parent, node.source.line) for node in graph.nodes] == [
        ("group", "a", None, 15),
        ("object", "a-svc", 0, 9),
        ("group", "b", None, 16),
        ("object", "b-svc", 2, 9),
    ]
    assert graph.nodes[1].inputs["spec"]["peer"].arguments == (Ref(3, ("spec", "clusterIP")),)
    assert graph.nodes[3].inputs["spec"] == {"port": 81, "peer": "none"}
    assert graph.exports == {"ip": Ref(1, ("spec", "clusterIP")), "port": 80}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{type: 'aws:s3:Bucket'}", "the type aws:s3:Bucket is not supported"),
        ("{type: 'kubernetes:helm.sh/v3:Chart'}", "Use kubernetes:helm.sh/v4:Chart."),
        ("{type: 'kubernetes:v1:Pod'}", "with `core` as the group"),
        ("{type: 'shop:index:Ap'}", "Did you mean shop:index:App"),
        ("{properties: {}}", "has no type"),
        ("text", "must be a mapping"),
        ("{type: POD, propertys: {}}", "Did you mean properties?"),
        ("{type: POD, properties: [a]}", "properties must be a mapping"),
        ("{type: POD, properties: {kind: Job}}", "its type says that kind is Pod"),
        ("{type: 'kubernetes:apiextensions.k8s.io:CustomResource'}", "apiVersion is missing"),
        ("{type: POD, options: {dependOn: []}}", "Did you mean dependsOn"),
        ("{type: POD, options: {dependsOn: [web]}}", "option dependsOn: takes a resource"),
        ("{type: POD, options: {protect: yes}}", "takes true or false"),
        ("{type: POD, options: {provider: '${bad}'}}", "takes a pulumi:providers:kubernetes"),
        ("{type: POD, options: {replaceWith: []}}", "the option replaceWith is not supported"),
        ("{type: POD, options: {ignoreChanges: ['a[']}}", "is not a field path"),
        ("{type: POD, options: {customTimeouts: {create: soon}}}", "soon"),
        ("{type: POD, options: {transforms: [{mach: {}}]}}", "Did you mean match?"),
        ("{type: POD, defaultProvider: true}", "defaultProvider can be set on only one provider"),
        ("{type: POD, get: {id: a/b/c}}", "`namespace/name`"),
        ("{type: POD, get: {id: a, from: '${bad}'}}", "from takes a component"),
        ("{type: 'pulumi:providers:kubernetes', properties: {renderYamlToDirectory: x}}", "kubewright render"),
        ("{type: 'pulumi:providers:kubernetes', properties: {contxt: x}}", "Did you mean context?"),
        ("{type: 'shop:App'}", "the input peer is missing"),
        ("{type: 'shop:App', properties: {peer: x, prot: 1}}", "Did you mean port?"),
        ("{type: 'shop:App', properties: {peer: x, port: many}}", "not of type integer"),
    ],
)
def test_errors_name_the_line_once(error_of, entry, message):
    error = error_of(APP + "resources:\n  bad: " + entry.replace("POD", "'kubernetes:core/v1:Pod'"))
    assert error.startswith("kubewright.yaml:15: ")
    assert error.count("kubewright.yaml") == 1
    assert message in error


def test_names_cannot_repeat(error_of):
    pod = "{type: 'kubernetes:core/v1:Pod'}"
    assert "yaml:5: the key 'a' appears twice" in error_of(f"resources:\n  a: {pod}\n  a: {pod}")
    assert "yaml:5: a: this name is in use" in error_of(f"variables: {{a: 1}}\nresources:\n  a: {pod}")


def test_problems_are_reported_together(error_of):
    error = error_of("outputs:\n  a: ${x}\n  b: ${y}")
    assert "yaml:4: " in error
    assert "yaml:5: " in error


def test_components_cannot_multiply_without_bound(error_of):
    assert "cannot contain itself" in error_of(
        "components: {A: {resources: {a: {type: 'shop:A'}}}}\nresources: {a: {type: 'shop:A'}}"
    )


def test_transforms(graph_of):
    (node,) = graph_of("""
        resources:
          files:
            type: kubernetes:yaml/v2:ConfigFile
            options:
              transforms:
              - match: {kind: Pod}
                set:
                  metadata.labels["a.b"]: c
                  spec.containers[name=web].image: new
                  spec.containers[name=debug]: null
                  spec.volumes[*].name: x
                options: {protect: true, ignoreChanges: b}
              - {match: {metadata.name: test}, drop: true}
    """).nodes
    change, drop = node.options.transforms
    pod = {"kind": "Pod", "metadata": {"name": "p"}, "spec": {"containers": [{"name": "debug"}, {"name": "web"}]}}
    assert change(pod, Options(ignore_changes=("a",))) == (
        {
            "kind": "Pod",
            "metadata": {"name": "p", "labels": {"a.b": "c"}},
            "spec": {"containers": [{"name": "web", "image": "new"}]},
        },
        Options(protect=True, ignore_changes=("a", "b")),
    )
    assert change({"kind": "Job"}, Options()) == ({"kind": "Job"}, Options())
    assert drop(pod, Options()) == (pod, Options())
    assert drop({"metadata": {"name": "test"}}, Options()) is None


def test_the_program_may_be_in_main_yaml(tmp_path):
    write_program(tmp_path, "main: app", file="Pulumi.yaml")
    write_program(tmp_path / "app", "outputs: {a: 1}", file="Main.yaml")
    with run(load_project(tmp_path, "dev").invocation()) as graph:
        assert graph.exports == {"a": 1}
