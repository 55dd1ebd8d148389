"""Variables, config and the fn:: functions."""

import pytest

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Call, Default, Get, Ref, Secret, SecretConfig

WEB = "resources:\n  web: {type: 'kubernetes:core/v1:Service'}\n"


@pytest.fixture
def value_of(graph_of):
    variables = "variables:\n  port: 80\n  hosts: [a, b]\n  labels: {app: web}\n  same: ${web}\n"
    return lambda text: graph_of(f"outputs:\n  out: {text}\n{variables}{WEB}").exports["out"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (
            "[yes, no, on, n, True, ~, 0644, 0o17, 1e3, 1.5, 2024-01-02]",
            ["yes", "no", "on", "n", True, None, 420, 15, 1000, 1.5, "2024-01-02"],
        ),
        ("{on: 1, 1.10: 2}", {"on": 1, "1.10": 2}),
        ("${port}", 80),
        ("${hosts[1]}:${port}/$${x}", "b:80/${x}"),
        ("{'${labels.app}/tier': '${labels}'}", {"web/tier": {"app": "web"}}),
        ("${pulumi.project}-${pulumi.stack}", "shop-dev"),
        ("${same.spec.ports[0]}", Ref(0, ("spec", "ports", 0))),
        ("{'fn::join': [',', '${hosts}']}", "a,b"),
        ("{'Fn::Split': [',', 'a,b']}", ["a", "b"]),
        ("{'fn::select': [1, '${hosts}']}", "b"),
        ("{'fn::toJSON': {b: 1, a: [true]}}", '{"a":[true],"b":1}'),
        ("{'fn::toBase64': é}", "w6k="),
        ("{'fn::fromBase64': w6k=}", "é"),
        ("{'fn::sha1': abc}", "a9993e364706816aba3e25717850c26c9cd0d89d"),
        ("{'fn::length': '${hosts}'}", 2),
        ("{'fn::singleOrNone': []}", None),
        ("{'fn::secret': x}", Secret("x")),
        ("{'fn::unsecret': x}", Secret("x", hidden=False)),
        ("{'fn::default': ['${web.status.x}', 1]}", Default(Ref(0, ("status", "x")), 1)),
        ("{'fn::pulumiResourceName': '${web}'}", "web"),
        ("{'fn::pulumiResourceType': '${web}'}", "kubernetes:core/v1:Service"),
        ("{'fn::fileAsset': values.yaml}", "values.yaml"),
    ],
)
def test_values(value_of, text, value):
    assert repr(value_of(text)) == repr(value)


def test_files_read_the_same_however_they_were_saved(value_of, tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/a.txt").write_bytes(b"\xef\xbb\xbfa\r\nb\r\n")
    (tmp_path / "bytes").write_bytes(b"\xff\r\n")
    assert value_of(r"{'fn::readFile': 'conf\a.txt'}") == "a\nb\n"
    assert value_of("{'fn::filebase64': bytes}") == "/w0K"
    assert len(value_of("{'fn::filebase64sha256': bytes}")) == 44


def test_what_depends_on_a_resource_is_left_to_the_engine(value_of):
    text = value_of("http://${web.spec.clusterIP}:${port}")
    assert text.arguments == ("http://", Ref(0, ("spec", "clusterIP")), ":", 80)
    assert text.function("http://", "10.0.0.1", ":", 80) == "http://10.0.0.1:80"


def test_a_late_error_names_its_line_and_no_value(value_of):
    late = value_of("{'fn::fromBase64': '${web.data.x}'}")
    with pytest.raises(KubewrightError) as caught:
        late.function("hunter2!")
    assert str(caught.value) == "kubewright.yaml:4: fn::fromBase64: takes the base64 of UTF-8 text"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("${wbe.spec}", "named 'wbe'\n  Did you mean web?"),
        ("echo ${HOME}", "write `$${...}`"),
        ("${labels.ap}", "has no field 'ap'\n  Did you mean app?"),
        ("${hosts[2]}", "has no item 2"),
        ("${web.urn}", "has no urn"),
        ("{'fn::invoke': {function: x}}", "fn::invoke is not supported"),
        ("{'fn::aws:s3:getBucket': {}}", "fn::aws:s3:getBucket is not supported"),
        ("{'fn::stackReference': [a, b]}", "fn::stackReference is not supported"),
        ("{'fn::jion': []}", "Did you mean fn::join"),
        ("{'fn::join': [a]}", "takes [delimiter, list]"),
        ("{'fn::join': [a, b]}", "takes [delimiter, list]"),
        ("{'fn::select': [-1, [a]]}", "outside the list"),
        ("{'fn::secret': a, b: c}", "must be the only key"),
        ("{'fn::readFile': absent.txt}", "absent.txt: no such file"),
    ],
)
def test_errors_name_the_line(value_of, text, message):
    with pytest.raises(KubewrightError) as caught:
        value_of(text)
    assert str(caught.value).startswith("kubewright.yaml:4: ")
    assert message in str(caught.value)


def test_config_is_converted_to_its_declared_type(graph_of, monkeypatch):
    monkeypatch.setenv("KUBEWRIGHT_SECRET_DBPASSWORD", "x")
    graph = graph_of(
        """
        config:
          replicas: {type: integer, default: 1}
          debug: {default: false}
          tag: {type: String}
          ports: {type: List<Number>}
          zones: {type: array, items: {type: string}, default: [1]}
          short: hand
          dbPassword: {secret: true}
          token: {secret: true, default: abc}
        outputs:
          all: ['${replicas}', '${debug}', '${tag}', '${ports}', '${zones}', '${short}', '${undeclared.a}']
          secrets: ['${dbPassword}', '${token}', '${key.a}']
        """,
        "config: {replicas: '3', debug: 'true', tag: 7, ports: '[80]', undeclared: {a: no}}\nsecrets: {key: {env: K}}",
    )
    assert graph.exports["all"] == [3, True, "7", [80], ["1"], "hand", "no"]
    assert graph.exports["secrets"] == [
        Secret(SecretConfig("dbPassword")),
        Secret("abc"),
        Get(SecretConfig("key"), ("a",)),
    ]


def test_a_typed_secret_is_converted_by_the_engine(graph_of):
    graph = graph_of("config: {pin: {type: integer}}\noutputs: {pin: '${pin}'}", "secrets: {pin: {env: PIN}}")
    assert isinstance(graph.exports["pin"], Call)
    assert graph.exports["pin"].function("12") == 12


@pytest.mark.parametrize(
    ("entry", "stack", "message"),
    [
        ("{type: string}", "", "kubewright config set a --stack dev VALUE"),
        ("{secret: true}", "", "--env VARIABLE"),
        ("{type: integer}", "config: {a: many}", "a: the value is not of type integer"),
        ("{type: string}", "config: {a: [1]}", "a: the value is not of type string"),
        ("{type: strng, default: x}", "", "Did you mean string?"),
        ("{defualt: 1}", "", "Did you mean default?"),
    ],
)
def test_config_errors(error_of, entry, stack, message):
    error = error_of(f"config:\n  a: {entry}", stack)
    assert error.startswith("kubewright.yaml:4: ")
    assert message in error


def test_a_cycle_of_variables(error_of):
    assert "a is defined in terms of itself" in error_of("variables:\n  a: ${b}\n  b: [x, '${a}']")


@pytest.mark.parametrize("form", ["['{0}', '{0}']", "'{0}{0}'", "{{'fn::toJSON': ['{0}', '{0}']}}"])
def test_variables_cannot_multiply_without_bound(error_of, form):
    rows = [f"  v{n + 1}: " + form.format(f"${{v{n}}}") for n in range(60)]
    assert "more than 64 MiB" in error_of("variables:\n  v0: abc\n" + "\n".join(rows))


def test_a_very_long_chain_is_refused(error_of):
    rows = [f"  v{n}: ${{v{n + 1}}}" for n in range(3000)]
    assert "a chain that is too long" in error_of("variables:\n" + "\n".join(rows) + "\n  v3000: x")
