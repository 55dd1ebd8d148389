"""Rewrite Go templates so that each call of a random function asks kubewright for its result. No I/O.

The loops and includes that lead to such a call report themselves too, so a call is known by the way that led to it:
"the user `ann` of this loop, through that helper". The helpers that the new text calls are in helpers.tpl.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from hashlib import sha256

from msgspec import Struct

from kubewright.helm.generated.functions import RANDOM_FUNCTIONS

_STRING = r""""(?:\\.|[^"\\\n])*+"|`[^`]*+`|'(?:\\.|[^'\\\n])++'"""
_CODE = rf"(?:[^\"`'}}\s]++|\s(?!-\}}\}})|{_STRING}|\}}(?!\}}))*+"
_ACTION = re.compile(rf"\{{\{{(?:-\s)?(?:/\*.*?\*/|(?P<code>{_CODE}))(?:\s-)?\}}\}}", re.DOTALL)
_TOKEN = re.compile(rf"{_STRING}|[$.\w]+|:=|\S")
_RANDOM_NAME = re.compile(rf"(?<![\w.$])(?:{'|'.join(RANDOM_FUNCTIONS)})\b")
_OTHER_EDITS = re.compile(r"(?:keys(?<![\w.$]keys)|values(?<![\w.$]values))[\s$.(|)}]|\.Is(?:Install|Upgrade)")
_PHASE = re.compile("Is(?:Install|Upgrade)")
_PLAIN_PHASE = re.compile(r"[\s(][$.\w]*\.Release\.Is(?:Install|Upgrade)")
_CHECKSUM = re.compile(r"(?:sha\d+|adler32|check)sum", re.IGNORECASE)
_RELEVANT = re.compile(
    "|".join([*RANDOM_FUNCTIONS, "include|template|tpl|range|define|block|keys|values", _PHASE.pattern])
)
_CALLS = {*RANDOM_FUNCTIONS, "include", "template", "tpl"}
_BLOCKS = ("if", "range", "with", "define", "block")
_BEFORE_A_COMMAND = ("(", "|", ":=", "=", "if", "range", "with")


class _Token(Struct, gc=False):
    text: str
    start: int
    end: int

    @property
    def literal(self) -> str | None:
        """The contents, if this is a string."""
        return self.text[1:-1] if self.text[0] in '"`' else None


class _Action(Struct):
    """What stands between one `{{` and its `}}`."""

    tokens: list[_Token]
    definition: str
    """The name of the `define` that it is in, if any."""
    calls: list[int]
    """The indexes of the tokens that are a random function, or that run another template."""


_Edit = tuple[int, int, str]


def mentions_random_function(text: str) -> bool:
    """Whether an action of this template text has the name of one, perhaps in a string that `tpl` will get."""
    if "{{" not in text or not any(name in text for name in RANDOM_FUNCTIONS):
        return False
    return any(_RANDOM_NAME.search(action["code"] or "") for action in _ACTION.finditer(text))


class Rewriter:
    def __init__(self, templates: Iterable[str], other_texts: Iterable[str]) -> None:
        """`other_texts` are values and files, which a template may pass to `tpl`."""
        self._templates = list(templates)
        self._other_texts = [text for text in other_texts if "{{" in text]
        self._random_definitions: set[str] = set()
        self._tpl_is_random = False
        self.is_random = any(map(mentions_random_function, (*self._templates, *self._other_texts)))
        if self.is_random:
            self._trace_randomness()

    @cached_property
    def asks_phase_unseen(self) -> bool:
        """Whether the chart may ask for `IsInstall` or `IsUpgrade` in a way that is not reported when it runs."""
        texts = [*self._other_texts, *(_PLAIN_PHASE.sub("", text) for text in self._templates if _PHASE.search(text))]
        return any(_PHASE.search(text) for text in texts)

    def _trace_randomness(self) -> None:
        """Find the named templates that can lead to a random call, and whether `tpl` can."""
        every_action = [action for text in self._templates for action in _actions_of(text)]
        actions = [action for action in every_action if action.calls]
        literals = (token.literal for action in every_action for token in action.tokens if "{{" in token.text)
        texts = [*self._other_texts, *(text.replace('\\"', '"') for text in literals if text)]
        tpl_actions = [action for text in texts for action in _actions_of(text)]
        while True:
            random = {action.definition for action in actions if action.definition and self._is_random(action)}
            tpl_is_random = any(map(self._is_random, tpl_actions))
            if (random, tpl_is_random) == (self._random_definitions, self._tpl_is_random):
                return
            self._random_definitions, self._tpl_is_random = random, tpl_is_random

    def _is_random(self, action: _Action) -> bool:
        return any(self._leads_to_randomness(action.tokens, index) for index in action.calls)

    def _leads_to_randomness(self, tokens: list[_Token], index: int) -> bool:
        word = tokens[index].text
        if word in ("include", "template") and index + 1 < len(tokens):
            name = tokens[index + 1].literal
            # A computed name, or that of a file, may be any template.
            return self.is_random if name is None or "/templates/" in name else name in self._random_definitions
        return self._tpl_is_random if word == "tpl" else word.partition(".")[0] in RANDOM_FUNCTIONS

    def rewrite(self, text: str) -> tuple[str, bool]:
        """Return the new text, which has the same lines, and whether running it can lead to a random call."""
        has_other_edits = _OTHER_EDITS.search(text) is not None
        if not self.is_random and not has_other_edits:
            return text, False
        actions = _actions_of(text)
        random_actions = [action for action in actions if action.calls and self._is_random(action)]
        if not random_actions and not has_other_edits:
            return text, False
        sites = _Sites(text)
        edits = [edit for action in actions for edit in self._call_edits(action, sites)]
        edits += self._loop_edits(actions, sites)
        return _apply(text, edits), any(not action.definition for action in random_actions)

    def _call_edits(self, action: _Action, sites: "_Sites") -> Iterator[_Edit]:
        tokens = action.tokens
        for index, token in enumerate(tokens):
            if token.text == "keys" and _starts_command(tokens, index):
                yield _insert_after(_last_of_command(tokens, index), " | sortAlpha")
            elif token.text == "values" and _starts_command(tokens, index):
                yield from _redirect(tokens, index, "values", "")
            elif token.text.endswith((".Release.IsInstall", ".Release.IsUpgrade")) and not _is_chained(tokens, index):
                yield token.start, token.end, f'(first (list {token.text} (include "kubewright.phase" nil)))'
            elif index in action.calls and self._leads_to_randomness(tokens, index):
                yield from _random_call_edits(action, index, f'"site" "{sites.name(token, action.definition)}"')

    def _loop_edits(self, actions: list[_Action], sites: "_Sites") -> Iterator[_Edit]:
        open_blocks: list[int] = []
        last_random = -1
        for index, action in enumerate(actions):
            keyword = action.tokens[0].text
            if keyword in _BLOCKS:
                open_blocks.append(index)
            elif keyword == "end" and open_blocks:
                start = open_blocks.pop()
                head = actions[start].tokens
                if head[0].text == "range" and last_random > start:
                    site = sites.name(head[0], action.definition)
                    key = head[1].text if len(head) > 2 and head[2].text == "," else "nil"
                    turn = f'(dict "site" "{site}" "key" {key} "item" .)'
                    yield _insert_after(head[-1], f' }}}}{{{{ include "kubewright.iterate" {turn}')
                    yield _insert_after(action.tokens[-1], f' }}}}{{{{ include "kubewright.leave" "{site}"')
            if action.calls and self._is_random(action):
                last_random = index


def _random_call_edits(action: _Action, index: int, site: str) -> Iterator[_Edit]:
    tokens, token = action.tokens, action.tokens[index]
    function = token.text.partition(".")[0]
    if function in RANDOM_FUNCTIONS:
        yield from _redirect(tokens, index, "call", f'{site} "function" "{function}"')
    elif function == "tpl":
        yield from _redirect(tokens, index, "tpl", site)
    else:
        is_checksum = any(_CHECKSUM.search(word) for word in (action.definition, *(token.text for token in tokens)))
        facts = f'{site} "checksum" {str(is_checksum).lower()}'
        if function == "include":
            yield from _redirect(tokens, index, "include", facts)
        else:
            # The argument of a `template` action is a whole pipeline, or nothing.
            yield token.start, token.end, "list"
            if len(tokens) > 2:
                yield _insert_after(tokens[1], " (")
            yield _insert_after(tokens[-1], (")" if len(tokens) > 2 else " nil") + _through("include", facts))


def _redirect(tokens: list[_Token], index: int, helper: str, facts: str) -> Iterator[_Edit]:
    """Turn `f a b` into `list a b | ...`, which also collects an argument that is piped in."""
    token = tokens[index]
    function, dot, _ = token.text.partition(".")
    if _starts_command(tokens, index) and not dot:
        yield token.start, token.end, "list"
        yield _insert_after(_last_of_command(tokens, index), _through(helper, facts))
    else:
        yield token.start, token.start + len(function), f"(list{_through(helper, facts)})"


def _through(helper: str, facts: str) -> str:
    return f' | set ($kubewright := dict {facts}) "arguments" | include "kubewright.{helper}" | get $kubewright'


def _starts_command(tokens: list[_Token], index: int) -> bool:
    follows_template_name = index == 2 and tokens[0].text in ("template", "block")
    return index == 0 or follows_template_name or tokens[index - 1].text in _BEFORE_A_COMMAND


def _is_chained(tokens: list[_Token], index: int) -> bool:
    """Whether this field is of the expression just before it, as in `(index . 0).Release`."""
    return index > 0 and tokens[index - 1].text == ")" and tokens[index - 1].end == tokens[index].start


def _last_of_command(tokens: list[_Token], index: int) -> _Token:
    depth = 0
    for position in range(index + 1, len(tokens)):
        text = tokens[position].text
        if depth == 0 and text in ("|", ")"):
            return tokens[position - 1]
        depth += {"(": 1, ")": -1}.get(text, 0)
    return tokens[-1]


def _insert_after(token: _Token, text: str) -> _Edit:
    return token.end, token.end, text


def _apply(text: str, edits: list[_Edit]) -> str:
    """Of two insertions at one place, the later one is for an inner call and comes first, unless it ends the action."""
    latest_first = edits[::-1]
    ordered = sorted(latest_first, key=lambda edit: (edit[0], edit[1], edit[2].startswith(" }}")))
    parts, position = [], 0
    for start, end, replacement in ordered:
        parts += [text[position:start], replacement]
        position = end
    return "".join(parts) + text[position:]


@lru_cache(maxsize=4096)
def _actions_of(text: str) -> list[_Action]:
    """Charts of one program often share a library chart, or are the same chart."""
    return list(_read_actions(text))


def _read_actions(text: str) -> Iterator[_Action]:
    definitions = [""]
    for match in _ACTION.finditer(text):
        start, end = match.span("code")
        if start < 0 or not (first := _TOKEN.search(text, start, end)):
            continue
        if _RELEVANT.search(text, start, end):
            tokens = [_Token(token[0], *token.span()) for token in _TOKEN.finditer(text, start, end)]
            calls = [index for index, token in enumerate(tokens) if token.text.partition(".")[0] in _CALLS]
        else:  # Only the first word matters, as it may open or close a block.
            tokens, calls = [_Token(first[0], *first.span())], []
        yield _Action(tokens, definitions[-1], calls)
        keyword = tokens[0].text
        if keyword in _BLOCKS:
            name = tokens[1].literal if keyword in ("define", "block") and len(tokens) > 1 else None
            definitions.append(name or definitions[-1])
        elif keyword == "end" and len(definitions) > 1:
            definitions.pop()


class _Sites:
    """Names for places in one template, which stay the same when other lines are added or removed."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _lines(self) -> list[str]:
        return [line.strip() for line in self._text.split("\n")]

    @cached_property
    def _numbers_of(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, line in enumerate(self._lines):
            numbers[line].append(number)
        return numbers

    def name(self, token: _Token, definition: str) -> str:
        """A digest of the token's line and column. Among equal lines, the lines before them tell them apart."""
        number = self._text.count("\n", 0, token.start)
        line_so_far = self._text[self._text.rfind("\n", 0, token.start) + 1 : token.start].lstrip()
        rivals, depth = [other for other in self._numbers_of[self._lines[number]] if other != number], 0
        while rivals and depth < number:
            depth += 1
            line = self._lines[number - depth]
            rivals = [other for other in rivals if other >= depth and self._lines[other - depth] == line]
        context = "\n".join([definition, *self._lines[number - depth : number + 1], line_so_far])
        return sha256(context.encode(errors="replace")).hexdigest()[:12]
