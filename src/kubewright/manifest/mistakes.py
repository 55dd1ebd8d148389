"""Recognises the usual reasons why a file is not valid YAML, and explains them better than libyaml does."""

import re

from kubewright.graph.errors import KubewrightError, Source

_MISTAKES = (
    (
        r"\{\{-?\s*(?:[.$]|/\*|(?:if|end|else|range|with|include|template|define|toYaml|tpl|printf)\b)",
        "this is a Helm template, not YAML",
        "Give the chart's folder to --chart or a Chart; if `{{ }}` is meant as text, quote it.",
    ),
    (r"^[ -]*\t(?!\s*[\"{}\[\]/])", "a tab is used for indentation", "YAML allows only spaces."),
    (r"(?:^ *|:)\xa0", "a no-break space stands where a space belongs", "Retype the spaces of this line."),
    (r"^```", "this is a Markdown code fence, not YAML", "Remove the lines of backticks."),
    (r"^(?:<{7}|={7}|>{7})(?: |$)", "this is the mark of an unresolved merge conflict", None),
    (r"^\s*(?://|/\*)", "JSON and YAML have no such comments", "Remove it, or start it with `#`."),
)


def explain(error: KubewrightError, text: str, first_line: int) -> KubewrightError:
    """Replace a syntax error with its likely cause, which is on the error's line or on the line before."""
    if not error.source or not error.source.line:
        return error
    rows, error_row = text.split("\n"), error.source.line - first_line
    if text.startswith(("//", "/*")):  # libyaml reads such a header as text, and fails any number of lines later.
        error_row = 0
    for pattern, message, remedy in _MISTAKES:
        for row in range(max(error_row - 1, 0), min(error_row + 1, len(rows))):
            if re.search(pattern, rows[row]):
                return KubewrightError(message, remedy=remedy, source=Source(error.source.file, first_line + row))
    return error
