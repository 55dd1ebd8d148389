import pytest
from click.testing import CliRunner

from kubewright.cli.commands.config import command
from kubewright.graph.errors import KubewrightError

STACK = """\
# Production
config:
    # How many
    replicas: 2   # at night
    zones:
    - a
    - b

    # The colour
    colour: "a # b"

# Where
context: prod
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "kubewright.yaml").write_text("name: shop\nruntime: go\nconfig: {pin: {secret: true}}")
    return tmp_path / "kubewright.prod.yaml"


@pytest.fixture
def config(file):
    def run(verb, *args):
        result = CliRunner().invoke(
            command, [verb, "-C", file.parent, "--stack", "prod", *args], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.output

    return run


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("args", "old", "new"),
    [
        (["replicas", "3"], "2   #", "3   #"),
        (["zones", "c"], "zones:\n    - a\n    - b", "zones: c"),
        (["colour", "red"], '"a # b"', "red"),
        (["tag", "1.10"], '# b"\n', '# b"\n    tag: "1.10"\n'),
        (["ports", "--json", "[80]"], '# b"\n', '# b"\n    ports:\n    - 80\n'),
        (["key", "--env", "KEY"], "prod\n", "prod\nsecrets:\n  key:\n    env: KEY\n"),
    ],
)
def test_set_changes_nothing_else(config, file, args, old, new, line_end):
    file.write_text(STACK, newline=line_end)
    config("set", *args)
    assert file.read_bytes().decode() == STACK.replace(old, new).replace("\n", line_end)


@pytest.mark.parametrize("before", [None, "# note", "config:\n", "config: {}\n", "config: {\n  a: 1,\n  b: 2\n}\n"])
@pytest.mark.parametrize("value", ["no", "007", "true", "a: b # c", "two\n\nlines\n", "", "é😀"])
def test_get_gives_what_was_set(config, file, before, value):
    if before:
        file.write_text(before)
    config("set", "a", "first")
    config("set", "a", value)
    assert config("get", "a") == value + "\n"


def test_secrets_are_never_written_or_shown_unasked(config, file, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    config("set", "key", "plain")
    config("set", "key", "--env", "KEY")
    for args in (["key", "hunter2"], ["pin", "hunter2"], ["new", "hunter2", "--secret"]):
        with pytest.raises(KubewrightError, match="never written"):
            config("set", *args)
    assert file.read_text() == "config:\nsecrets:\n  key:\n    env: KEY\n"
    assert config("get") == 'key: "(secret, from the environment variable KEY)"\n'
    assert config("get", "key", "--show-secrets") == "hunter2\n"
    with pytest.raises(KubewrightError, match="Did you mean key"):
        config("get", "keys")


@pytest.mark.parametrize(
    ("where", "declaration"),
    [
        ("kubewright.yaml", "config: {'shop:password': {secret: true}}"),
        ("kubewright.yaml", "configuration: {password: {secret: true}}"),
        ("kubewright.yaml", "config: {other: {name: password, secret: true}}"),
        ("Main.yaml", "config: {password: {secret: true}}"),
    ],
)
def test_a_secret_is_never_written_however_it_is_declared(file, config, where, declaration):
    file.with_name("kubewright.yaml").write_text("name: shop\nruntime: yaml\n")
    with file.with_name(where).open("a") as declaring:
        declaring.write(declaration)
    with pytest.raises(KubewrightError, match="password is a secret"):
        config("set", "password", "hunter2")
    assert not file.exists()
