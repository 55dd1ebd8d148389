"""From CRDs to the type model."""

import copy
from pathlib import Path

import pytest
from support.programs import AWKWARD_CRDS

from kubewright.codegen.crds import read_crds
from kubewright.codegen.identifiers import package_part, pascal, snake
from kubewright.codegen.model import JSON, OBJECT_META, STRING, ListOf, MapOf, Named, Scalar
from kubewright.manifest.sources import load_manifests

PACKAGE = "odd_names_test/v1"


@pytest.fixture
def documents():
    return load_manifests([str(AWKWARD_CRDS)], Path())


@pytest.fixture
def shapes(documents):
    model, errors = read_crds(documents)
    assert errors == []
    return {shape.name: shape for shape in model.packages[0].shapes}


def fields(shape):
    return {field.name: field for field in shape.fields}


def test_each_served_version_of_each_full_group_is_a_package(documents):
    model, _ = read_crds(documents)
    assert [(p.path, p.api_version, [(k.kind, k.namespaced) for k in p.kinds]) for p in model.packages] == [
        (PACKAGE, "odd-names.test/v1", [("Widget", True), ("WidgetSpec", False)]),
        ("odd_names_test/v2beta1", "odd-names.test/v2beta1", [("WidgetSpec", False)]),
        ("odd_names_test2/v1", "odd.names.test/v1", [("AccessList", True)]),
    ]
    assert read_crds(reversed(documents))[0] == model


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("port", Scalar("intOrString")),
        ("anything", JSON),
        ("loose", MapOf(JSON)),
        ("-XX", MapOf(STRING)),
        ("byName", MapOf(ListOf(Named(PACKAGE, "WidgetSpecByName")))),
        ("action", Scalar("string", ("replace", "Replace", "REPLACE", "=", "", 'a"b'))),
        ("level", Scalar("integer", (1, 2))),
        ("modes", ListOf(STRING)),
        ("auto-scaler", Named(PACKAGE, "WidgetSpecAutoScaler")),
        ("autoScaler", Named(PACKAGE, "WidgetSpecAutoScaler2")),
    ],
)
def test_types(shapes, name, expected):
    assert fields(shapes["WidgetSpec2"])[name].type == expected


def test_only_unconditional_fields_with_no_default_are_required(shapes):
    spec = fields(shapes["WidgetSpec2"])
    assert [name for name, field in spec.items() if field.required] == ["from"]
    assert [name for name, field in spec.items() if field.nullable] == ["cleared"]
    assert '{"size":3}' in spec["defaulted"].doc


def test_whole_objects_have_the_shared_metadata(shapes):
    for name in ("Widget", "WidgetSpec", "WidgetSpecEmbedded"):
        assert [field.name for field in shapes[name].fields[:3]] == ["apiVersion", "kind", "metadata"]
        assert fields(shapes[name])["metadata"].type == OBJECT_META
    assert "WidgetMetadata" not in shapes


def test_unknown_fields_are_kept_beside_known_ones(shapes):
    assert shapes["WidgetSpecPartly"].open and list(fields(shapes["WidgetSpecPartly"])) == ["known"]
    assert shapes["WidgetSpec"].open and fields(shapes["WidgetSpec"])["spec"].type == JSON
    assert not shapes["Widget"].open


def test_identical_shapes_are_one_with_the_shortest_name(shapes):
    assert fields(shapes["WidgetSpecFirst"])["deep"].type == Named(PACKAGE, "WidgetSpecSecond")


def spec_schema(crd):
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda crd: crd.pop("spec"), "missing required field `spec`"),
        (lambda crd: crd.update(apiVersion="apiextensions.k8s.io/v1beta1"), "no cluster serves"),
        (lambda crd: crd["spec"].update(group="../../etc"), "spec.group"),
        (lambda crd: crd["spec"]["versions"][0].update(name="v1/../x"), "versions[0].name"),
        (lambda crd: spec_schema(crd).update(properties=["a"]), "Expected `object | null`, got `array`"),
        (lambda crd: spec_schema(crd).update(type="text"), "spec has the unknown type 'text'"),
        (lambda crd: spec_schema(crd).update({"$ref": "#/x"}), "spec uses $ref"),
    ],
)
def test_a_bad_crd_is_reported_and_the_rest_are_read(documents, spoil, said):
    spoil(documents[0].manifest)
    model, [error] = read_crds(documents)
    assert said in str(error) and "awkward-crds.yaml:2: CRD widgets.odd-names.test" in str(error)
    assert {kind.kind for package in model.packages for kind in package.kinds} == {"WidgetSpec", "AccessList"}


def test_a_repeated_crd_is_an_error_only_if_it_differs(documents):
    again = copy.deepcopy(documents[0])
    assert read_crds([*documents, again]) == read_crds(documents)
    again.manifest["spec"]["scope"] = "Cluster"
    assert "defined twice" in str(read_crds([*documents, again])[1][0])


@pytest.mark.parametrize(
    ("wire", "as_snake", "as_pascal"),
    [
        ("clusterIP", "cluster_ip", "ClusterIP"),
        ("clusterIPs", "cluster_ips", "ClusterIPs"),
        ("podCIDRs", "pod_cidrs", "PodCIDRs"),
        ("openAPIV3Schema", "open_apiv3_schema", "OpenAPIV3Schema"),
        ("HTTPRoute", "http_route", "HTTPRoute"),
        ("oauth2", "oauth2", "Oauth2"),
        ("-Xmx", "xmx", "Xmx"),
        ("3d", "x3_d", "X3D"),
        ("-", "field", "Field"),
    ],
)
def test_names(wire, as_snake, as_pascal):
    assert (snake(wire), pascal(wire)) == (as_snake, as_pascal)


def test_package_names_are_identifiers():
    assert [package_part(text) for text in ("cert-manager.io", "3scale.net", "in")] == [
        "cert_manager_io",
        "x3scale_net",
        "in_",
    ]
