"""Writing YAML programs for tests, and the YAML examples of a docs page."""

from textwrap import dedent

from support.pages import DOCS, code_blocks


def write_program(directory, body, name="shop", file="kubewright.yaml"):
    """The body starts on line 3 of the file."""
    directory.mkdir(exist_ok=True)
    text = f"name: {name}\nruntime: yaml\n" + dedent(body).lstrip("\n")
    (directory / file).write_text(text, encoding="utf-8")
    return directory


def yaml_examples(page):
    return [block.text for block in code_blocks(DOCS / page) if block.language == "yaml" and not block.title]
