"""Writing YAML programs for tests, and the YAML examples of a docs page."""

import re
from pathlib import Path
from textwrap import dedent

DOCS = Path(__file__).parents[2] / "docs"


def write_program(directory, body, name="shop", file="kubewright.yaml"):
    """The body starts on line 3 of the file."""
    directory.mkdir(exist_ok=True)
    text = f"name: {name}\nruntime: yaml\n" + dedent(body).lstrip("\n")
    (directory / file).write_text(text, encoding="utf-8")
    return directory


def yaml_examples(page):
    return re.findall(r"```yaml\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
