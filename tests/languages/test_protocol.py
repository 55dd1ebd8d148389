"""The protocol as pure functions: lines in, a graph out."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kubewright.graph import functions
from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.nodes import Invocation, Options, Timeouts
from kubewright.graph.protocol import MARKER, VERSION, Conversation
from kubewright.graph.values import Call, Default, Get, Ref, Secret, SecretConfig

INVOCATION = Invocation("shop", "prod", Path(), {"replicas": 2}, frozenset({"token"}))


def op(*parts):
    return {MARKER: list(parts)}


def node(inputs=None, **more):
    return {"type": "object", "name": "a", "inputs": inputs, "options": {}, **more}


class Program:
    """Answers with the given messages in turn, and keeps what it was sent."""

    def __init__(self, *messages, protocol=VERSION):
        self.answers = [{"protocol": protocol}, *messages]
        self.heard = []

    def exchange(self, line):
        if line:
            self.heard.append(json.loads(line))
        answer = self.answers.pop(0)
        return answer if isinstance(answer, bytes) else json.dumps(answer).encode()

    def graph(self):
        return Conversation(self.exchange, str.upper).start(INVOCATION)


def declaring(*nodes, then=()):
    return Program({"result": {"nodes": list(nodes), "exports": {}}}, *then)


def test_secret_settings_are_named_and_never_handed_over():
    program = declaring()
    program.graph()
    settings = {"config": {"replicas": 2}, "readings": {"replicas": [2, "2"]}, "secrets": ["token"]}
    assert program.heard == [{"project": "shop", "stack": "prod", **settings}]


@pytest.mark.parametrize(
    ("sent", "value"),
    [
        (op("get", op("get", op("ref", 0), "ports"), -1), Ref(0, ("ports", -1))),
        (op("get", op("get", {"a": [1]}, "a"), 0), Get({"a": [1]}, ("a", 0))),
        (op("default", op("ref", 0), None), Default(Ref(0), None)),
        (op("secret", op("config", "token"), False), Secret(SecretConfig("token"), hidden=False)),
        (op("concat", "a", op("json", [])), Call(functions.concat, ("a", Call(functions.to_json, ([],))))),
        ({"$ref": "#/a", "ref": 0}, {"$ref": "#/a", "ref": 0}),
        (op("map", [MARKER, ["ref", 0]], ["b", op("ref", 0)]), {MARKER: ["ref", 0], "b": Ref(0)}),
    ],
)
def test_expressions(sent, value):
    assert declaring(node(sent)).graph().nodes[0].inputs == value


def test_a_node_has_its_options_and_line():
    options = {"dependsOn": [0], "retainOnDelete": False, "timeouts": {"delete": 1.5}}
    second = declaring(node(), node(options=options, parent=0, source={"file": "a.go", "line": 3})).graph().nodes[1]
    assert second.options == Options(depends_on=(0,), retain_on_delete=False, timeouts=Timeouts(delete=1.5))
    assert (second.parent, second.source) == (0, Source("A.GO", 3))


def test_a_callback_runs_once_for_the_same_arguments():
    program = declaring(node([op("call", 7, 1), op("call", 7, 1)]), then=[{"result": "one"}, {"result": "two"}])
    first, second = program.graph().nodes[0].inputs
    assert [first.function(1), second.function(1), second.function(2)] == ["one", "one", "two"]
    assert program.heard[1:] == [{"callback": 7, "arguments": [1]}, {"callback": 7, "arguments": [2]}]


def test_a_transform_changes_or_drops():
    changed = {"result": {"object": {"kind": "B"}, "options": {"protect": True}}}
    program = declaring(node(options={"transforms": [0]}), then=[changed, {"result": None}])
    (transform,) = program.graph().nodes[0].options.transforms
    assert transform({"kind": "A"}, Options(adopt=True)) == ({"kind": "B"}, Options(protect=True))
    assert transform({"kind": "C"}, Options()) is None
    assert program.heard[1]["arguments"] == [{"kind": "A"}, {"adopt": True}]


def test_a_failure_names_its_frames():
    frames = [{"file": "a.go", "line": 3}, {"file": "b.go", "line": 9, "function": "main.main"}]
    with pytest.raises(KubewrightError) as caught:
        Program({"failure": {"message": "no", "frames": frames}}).graph()
    assert str(caught.value) == "A.GO:3: no\n    called from B.GO:9, in main.main"


def test_another_version_is_told_nothing():
    program = Program(protocol=VERSION + 1)
    with pytest.raises(KubewrightError, match="kubewright sdk"):
        program.graph()
    assert program.heard == []


@pytest.mark.parametrize(
    "bad",
    [
        node(op("ref", 1)),
        node(op("ref", -1)),
        node(op("canary")),
        node(op("json")),
        node(float("nan")),
        node(parent=1),
        node(options={"cluster": 1}),
        node(type="canary"),
    ],
)
def test_what_is_not_protocol_is_refused(bad):
    with pytest.raises(KubewrightError, match="not part of the protocol"):
        declaring(bad).graph()


def test_deep_nesting_is_refused():
    with pytest.raises(KubewrightError, match="nested too deeply"):
        Program(b"[" * 100_000).graph()


def test_text_is_the_same_whatever_the_language():
    assert functions.concat("a", 1.0, True, 0.5, {"b": [2.0], "a": "é"}) == 'a1true0.5{"a":"é","b":[2]}'
    with pytest.raises(KubewrightError, match="null"):
        functions.concat("http://", None)


WORDS = st.sampled_from(
    [MARKER, "ref", "get", "call", "map", "json", "secret", "result", "failure", "transforms", "dependsOn", "file"]
)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.floats(allow_nan=False, allow_infinity=False) | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=12,
)


def escaped(value):
    if isinstance(value, list):
        return [escaped(item) for item in value]
    if not isinstance(value, dict):
        return value
    entries = {key: escaped(item) for key, item in value.items()}
    return op("map", *entries.items()) if MARKER in entries else entries


@given(ANY_JSON)
def test_any_data_arrives_as_data(value):
    assert declaring(node(escaped(value))).graph().nodes[0].inputs == value


@settings(max_examples=300)
@given(ANY_JSON, st.sampled_from(["message", "node", "inputs", "options", "source", "parent"]))
def test_any_line_gives_a_graph_or_a_plain_error(value, place):
    program = {"message": Program(value), "node": declaring(value)}.get(place) or declaring(node(**{place: value}))
    try:
        graph = program.graph()
    except KubewrightError as error:
        assert str(error)
    else:
        assert len(graph.nodes) == 1
