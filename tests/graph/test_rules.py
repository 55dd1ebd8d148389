"""The pure rules for paths, diffs, secrets, field ownership and the order of deletes."""

from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubewright.engine.plan.delete_order import waves
from kubewright.graph import fieldpath
from kubewright.graph.diff import differences
from kubewright.graph.errors import KubewrightError
from kubewright.graph.fieldpath import Item
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import phase_of
from kubewright.graph.secrets import Redactor, mask
from kubewright.ssa import fields, ignored
from kubewright.state.document import Record

JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.text("ab", max_size=1),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["name", "a"]), inner),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("spec.ports[0].port", ("spec", "ports", 0, "port")),
        ('.metadata.labels["a.b/c"]', ("metadata", "labels", "a.b/c")),
        ("containers[name=web].*", ("containers", Item((("name", "web"),)), Item())),
    ],
)
def test_field_paths(text, path):
    assert fieldpath.parse(text) == path


@given(st.lists(st.text() | st.integers(0, 99), min_size=1))
def test_a_spelled_path_reads_back(path):
    assert fieldpath.parse(fieldpath.spell(tuple(path))) == tuple(path)


@given(st.text('ab.[]"*=,\\0 '))
def test_any_text_is_a_path_or_a_clear_error(text):
    try:
        assert fieldpath.parse(text)
    except KubewrightError as error:
        assert "is not a field path" in error.message


@given(JSON, JSON)
def test_values_differ_exactly_when_the_diff_says_so(before, after):
    assert not list(differences(before, before))
    assert before == after or list(differences(before, after))


def test_a_new_order_of_named_items_is_a_change():
    a, b = {"name": "a"}, {"name": "b"}
    assert [(one.before, one.after) for one in differences([a, b], [b, a])] == [(["a", "b"], ["b", "a"])]


def test_a_moved_group_is_the_same_identity():
    old, new = (
        {"apiVersion": v, "kind": "Ingress", "metadata": {"name": "a"}}
        for v in ("extensions/v1beta1", "networking.k8s.io/v1")
    )
    assert key_of(old) == key_of(new)


@pytest.mark.parametrize("others", [0, 300])
@given(prefix=st.text("xyz:", max_size=5), suffix=st.text("xyz@", max_size=5))
def test_a_secret_is_found_raw_and_inside_base64(others, prefix, suffix):
    secrets = Redactor()
    secrets.add(["hunter2-canary", *(f"other-{number}" for number in range(others))])
    text = f"{prefix}hunter2-canary{suffix}"
    assert secrets.redact(text) == f"{prefix}(hidden){suffix}"
    assert secrets.finds(b64encode(text.encode()).decode()) and not secrets.finds(prefix + suffix)


def test_a_mask_follows_a_named_item():
    env = [{"name": "B", "value": "plain"}, {"name": "A", "value": "secret"}]
    assert mask({"env": env}, [("env", "A", "value")]) == {"env": [env[0], {"name": "A", "value": "(hidden)"}]}


def test_owned_fields_are_projected_and_taken_away():
    value = {"ports": [{"port": 80, "name": "a"}, {"port": 81}], "type": "NodePort"}
    owned = {"f:ports": {'k:{"port":80,"protocol":"TCP"}': {".": {}, "f:port": {}}}}
    assert fields.project(value, owned) == {"ports": [{"port": 80}]}
    assert fields.without(value, owned, {}) == {"ports": [{"port": 81}], "type": "NodePort"}


def test_an_ignored_field_takes_its_live_value_by_key():
    form = {"metadata": {}, "list": [{"name": "new", "image": "1"}, {"name": "old", "image": "1"}]}
    ignored.keep_live_values(form, {"metadata": {}, "list": [{"name": "old", "image": "9"}]}, ["list[*].image"], "us")
    assert form["list"] == [{"name": "new", "image": "1"}, {"name": "old", "image": "9"}]


def test_custom_resources_go_before_their_operator_even_behind_a_users_edge():
    def record(group, kind, name, **edges):
        return Record(Key(group, kind, "", name), "v1", origin=(name,), **edges)

    records = [
        record("", "Namespace", "namespace"),
        record("rbac.authorization.k8s.io", "RoleBinding", "rights"),
        record("apps", "Deployment", "operator"),
        record("example.com", "Certificate", "certificate"),
        record("apps", "Deployment", "app", after_origins=(("certificate",),)),
    ]
    order = [[key.name for key in wave] for wave in waves(records, lambda one: phase_of(one.key))]
    assert order == [["app"], ["certificate"], ["operator"], ["rights"], ["namespace"]]
