"""The manual's pages are linked, current, and quote what the source says. These tests need no cluster."""

import ast
import re
from functools import cache

import pytest
from support.pages import DOCS, ROOT, code_blocks, prose

from scripts import generate_reference

README = ROOT / "README.md"
MANUAL = sorted(DOCS.rglob("*.md"))
EXAMPLES = sorted(ROOT.glob("examples/*/README.md"))
SOURCES = sorted(path for path in (ROOT / "src/kubewright").rglob("*.py") if "k8s" not in path.parts)
FROM_THE_SERVER = " (from the server)"


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub("`[^`\n]*`", "", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def broken(targets):
    return [(path, anchor) for path, anchor in targets if not path.exists() or (anchor and anchor not in anchors(path))]


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *MANUAL, *EXAMPLES], ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    assert broken(links(page)) == []


def test_the_readme_links_every_page():
    assert set(MANUAL) - {path for path, _ in links(README)} == set()


def test_the_pages_that_the_source_names_exist():
    files = [*SOURCES, *(ROOT / "src/kubewright/templates").rglob("*.tmpl"), *ROOT.glob("sdk/*/*.[gt][os]")]
    named = [
        (ROOT / path, anchor)
        for file in files
        for path, anchor in re.findall(r"(?<![\w/])(docs/[\w/-]+\.md)#?([\w-]*)", file.read_text("utf-8"))
    ]
    assert named and broken(named) == []


def test_quoted_examples_equal_their_files():
    quoted = [block for page in MANUAL for block in code_blocks(page) if block.title.startswith("examples/")]
    assert quoted and [block.title for block in quoted if block.text != (ROOT / block.title).read_text("utf-8")] == []


def test_the_generated_reference_is_current():
    stale = [path.name for path, text in generate_reference.pages().items() if path.read_text("utf-8") != text]
    assert stale == [], "Run `make reference`."


@cache
def strings_in(source):
    """The strings of a module, without its docstrings. What an f-string fills in reads `…`."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    strings = []
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            strings.append("".join(part.value if isinstance(part, ast.Constant) else "…" for part in node.values))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            strings.append(node.value)
    return strings


def is_said(message, sources):
    words = re.findall(r"\w+", message)
    candidates = (source for source in sources if all(word in source for word in words))
    return any(message in string for source in candidates for string in strings_in(source))


def test_the_troubleshooting_page_quotes_real_messages():
    cells = re.findall(r"^\| (`.*?) \|", prose(DOCS / "how-to/troubleshooting.md"), re.MULTILINE)
    messages = [cell.strip("`") for cell in cells if not cell.endswith(FROM_THE_SERVER)]
    sources = [path.read_text("utf-8") for path in SOURCES]
    assert messages and [message for message in messages if not is_said(message, sources)] == []
