"""The quick parser either declines a document or reads it exactly as the full parser does."""

import random

import pytest
import yaml

from kubewright.graph.errors import Source
from kubewright.manifest.full import FullParser
from kubewright.manifest.lines import Located
from kubewright.manifest.parsing import Parser
from kubewright.manifest.quick import QuickParser, Unusual
from kubewright.manifest.scalars import KUBERNETES, PROGRAM

HEADS = ["a: ", "b: ", "c:  ", "d: ", "on: ", "1: ", '"e": ', "'': ", "é: ", "- ", "- ", "- a: ", "-  b: ", "- - ", ""]
HEADS += ["", "a:", "-", "? ", "<<: ", "a b: ", "# ", "...", "null: "]
VALUES = ["", "", "", "", "x", "x", "two words", "yes", "0644", "1.50", "~", "|", "|", "|-", ">", ">-", "|+", "[]"]
VALUES += ["{}", "[a, 1]", "[\"a\", 'b c']", "{a: b, n: 1}", "{a: 1, a: 2}", "[a, [b]]", "'it''s'", "'open", "shut'"]
VALUES += [
    '"q"',
    '"a\\n\\u00e9"',
    '"open',
    'shut"',
    '"\\x41"',
    "x\\",
    "-x",
    ":x",
    "?x",
    "-",
    "a:b",
    "a: b",
    "a:",
    "a#b",
    "#c",
    "...",
]
VALUES += ["&x v", "*x", "!!str 1", "%", "'", '"', "[", "]", "😀", "\t", "\xa0", '["a #b"]', "[., -]"]
TAILS = [""] * 8 + [" ", "   ", " # note", "#", " x"]


def random_text(rng):
    rows, indent = [], 0
    for _ in range(rng.randint(1, 6)):
        head = rng.choice(HEADS[:13] if rng.random() < 0.5 else HEADS)
        rows.append(" " * indent + head + rng.choice(VALUES[:16] if rng.random() < 0.5 else VALUES) + rng.choice(TAILS))
        if rng.random() < 0.15:
            rows.append(" " * rng.randint(0, 5))
        indent = max(0, indent + rng.choice([0, 0, 0, 2, 2, 2, -2, 1, -1]))
    return "\n".join(rows) + "\n"


def paths_of(value, path=()):
    yield path
    if isinstance(value, (dict, list)):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield from paths_of(value[step], (*path, step))


def agrees(text, dialect):
    """False if the quick parser declines."""
    quick_lines, full_lines = {}, {}
    try:
        quick = QuickParser(dialect).parse(text, 1, quick_lines)
    except Unusual:
        return False
    full = FullParser(repr(text[:200]), dialect).parse(text, 1, full_lines)
    assert repr(quick) == repr(full), text
    located = Located(quick, Source("", 1), quick_lines), Located(full, Source("", 1), full_lines)
    if len(text) < 10_000:
        fields = [path for path in paths_of(full) if path and isinstance(path[-1], str)]
        assert all(located[0].line_of(path) == located[1].line_of(path) for path in fields), text
    return True


@pytest.mark.parametrize("dialect", [KUBERNETES, PROGRAM], ids=["kubernetes", "program"])
def test_random_rows(dialect):
    rng = random.Random(1)
    assert sum(agrees(random_text(rng), dialect) for _ in range(20_000)) > 2_000


def test_what_a_yaml_library_writes_at_any_width():
    rng = random.Random(2)

    def text():
        return "".join(rng.choices(["word", " ", " ", "\n", "'", '"', ": ", "#", "é", "-"], k=rng.randint(0, 9)))

    def write():
        value = {"a": text(), "b": [text(), {"c": text()}]}
        style = rng.choice([None, None, "|", ">"])
        return yaml.dump(value, Dumper=yaml.CDumper, width=rng.randint(5, 30), allow_unicode=True, default_style=style)

    assert sum(agrees(write(), KUBERNETES) for _ in range(2_000)) > 500


def test_real_manifests_nearly_all_take_the_quick_way(corpus):
    parser = Parser("", KUBERNETES)
    taken = [
        agrees(chunk.text, KUBERNETES) for file in corpus.rglob("*.yaml") for chunk in parser.split(file.read_bytes())
    ]
    assert sum(taken) > 0.9 * len(taken)
