import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubewright.graph.errors import KubewrightError
from kubewright.hosts.yaml.interpolation import PropertyAccess, parse


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("${a}", [PropertyAccess("a", ())]),
        ('x${a.b[0]["c.d}"].e}y', ["x", PropertyAccess("a", ("b", 0, "c.d}", "e")), "y"]),
        ('${["a.b"]["say \\"hi\\""]}', [PropertyAccess("a.b", ('say "hi"',))]),
        ("${my-app.x}${gcp:project}", [PropertyAccess("my-app", ("x",)), PropertyAccess("gcp:project", ())]),
        ("$${a} $$ $ $(b) 5$", ["${a} $ $ $(b) 5$"]),
        ("$$${a}", ["$", PropertyAccess("a", ())]),
        ("", []),
    ],
)
def test_parts(text, parts):
    assert parse(text) == parts


@pytest.mark.parametrize("text", ["${", "${}", "${a", "${[0]}", "${a[x]}", '${a["b}', "${a[-1]}", "${a[0}"])
def test_malformed(text):
    with pytest.raises(KubewrightError, match="character 1 "):
        parse(text)


@given(st.text("$${}a"), st.lists(st.text('ab."[]}$ ') | st.integers(0, 99), max_size=4))
def test_any_text_and_path_can_be_written(text, path):
    steps = "".join(f"[{step}]" if isinstance(step, int) else '["' + step.replace('"', '\\"') + '"]' for step in path)
    assert parse(text.replace("$", "$$") + "${root" + steps + "}") == [
        *filter(None, [text]),
        PropertyAccess("root", tuple(path)),
    ]


def test_noise_parses_or_is_refused():
    rng, parsed = random.Random(1), 0
    for _ in range(20_000):
        text = "".join(
            rng.choices(["${", "$", "}", "}", "[", "]", '"', "\\", ".", "a", "0", "\n", "٣"], k=rng.randint(1, 9))
        )
        try:
            parsed += any(isinstance(part, PropertyAccess) for part in parse(text))
        except KubewrightError as error:
            assert "character" in error.message
    assert parsed > 500
