"""What the engine and a program in another process say to each other, one JSON document a line.

    program   {"protocol": 1}
    engine    {"project": ..., "stack": ..., "config": {...}, "readings": {...}, "secrets": [names]}
    program   {"result": {"nodes": [...], "exports": {...}}}
    engine    {"callback": 0, "arguments": [...]}       as often as needed, until it closes the channel
    program   {"result": value}

In place of any line the program may send {"failure": {"message": ..., "frames": [...]}}, innermost frame first.
A failure may have a "remedy" and a "subject" too.

"readings" lists all that each setting can stand for, and "config" has the first of each.

What the engine sends is plain JSON. In what the program sends, an expression is {"$kw": [operation, operands...]}.
A user's map that holds this key travels as the expression "map", a list of pairs, so no data can be mistaken.
An answer may list "definitions" before its result. Each is the expression "define", with a number by which the
expression "defined" then names it. So a value is sent once however often it is used, and a long chain nests no deeper.
"""

import dataclasses
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NoReturn, TypeVar

import msgspec
from msgspec import Struct, structs

from kubewright.graph.config import readings
from kubewright.graph.errors import KubewrightError, Source, did_you_mean
from kubewright.graph.nodes import NO_OPTIONS, Graph, Invocation, Node, Options, Timeouts
from kubewright.graph.values import Call, Default, Get, Json, Manifest, Ref, Secret, SecretConfig, Value, dig
from kubewright.graph.wire import FUNCTIONS, MARKER, VERSION, options_to_json, wire_name

SDK_FOLDER = "sdk"
"""Where a project keeps the other side of this protocol."""
REFRESH = "Run `kubewright sdk` in the project to write the SDK of this kubewright."

T = TypeVar("T")

_WireOptions = msgspec.defstruct(
    "Options", [(field.name, field.type, field.default) for field in dataclasses.fields(Options)], rename=wire_name
)
"""Options under their JSON names, for msgspec to check."""


class Frame(Struct, frozen=True):
    file: str
    line: int | None
    function: str = ""


class Failure(Struct, frozen=True):
    message: str
    frames: list[Frame] = []
    remedy: str | None = None
    subject: str | None = None


class Conversation:
    """The engine's side. `exchange` sends bytes and returns the next line; `locate` words a path for people."""

    def __init__(self, exchange: Callable[[bytes], bytes], locate: Callable[[str], str]) -> None:
        self._exchange = exchange
        self._locate = locate
        self._answers: dict[bytes, bytes] = {}
        self._definitions: dict[int, Value] = {}
        self._node_count = 0
        self._mentioned: set[int] = set()

    def start(self, invocation: Invocation) -> Graph:
        spoken = _checked(lambda: self._read(self._exchange(b""))["protocol"])
        if spoken != VERSION:
            message = f"the project's SDK speaks protocol {spoken!r}, and this kubewright speaks {VERSION}"
            raise KubewrightError(message, remedy=REFRESH)
        opening: Manifest = {"project": invocation.project, "stack": invocation.stack}
        opening["readings"] = {name: readings(setting) for name, setting in invocation.config.items()}
        opening["config"] = {name: values[0] for name, values in opening["readings"].items()}
        answer = self._exchange(_line(opening | {"secrets": sorted(invocation.secret_names)}))
        return _checked(lambda: self._graph(self._read(answer)["result"]))

    def _graph(self, result: Json) -> Graph:
        graph = Graph([self._node(node) for node in result["nodes"]], dict(result["exports"]))
        self._node_count = len(graph.nodes)
        self._check_mentions()
        return graph

    def _node(self, fields: Json) -> Node:
        node = msgspec.convert({name: value for name, value in dict(fields).items() if name != "options"}, Node)
        if node.parent is not None:
            self._mentioned.add(node.parent)
        source = node.source and Source(self._locate(node.source.file), node.source.line)
        try:
            if not node.name:
                raise KubewrightError("a resource needs a name")
            return replace(node, options=self._options(fields["options"]), source=source)
        except KubewrightError as error:
            raise error.about(node.name, source) from None

    def _options(self, fields: Json) -> Options:
        """A program that no compiler has checked may hold any mistake here."""
        if fields == {}:
            return NO_OPTIONS
        if not isinstance(timeouts := dig(fields, "timeouts") or {}, dict):
            raise KubewrightError("timeouts takes seconds for each step", remedy="Write it like { create: 90 }.")
        for given, known in ((fields, Options), (timeouts, Timeouts)):
            names = [wire_name(field.name) for field in dataclasses.fields(known)]
            for name in set(given).difference(names):
                raise KubewrightError(f"there is no option {name!r}", remedy=did_you_mean(name, names))
        try:
            options = Options(*structs.astuple(msgspec.convert({**fields, "transforms": ()}, _WireOptions)))
        except msgspec.ValidationError as error:
            raise KubewrightError(f"an option is wrong: {error}") from None
        self._mentioned.update(
            options.depends_on, options.restart_on, () if options.cluster is None else [options.cluster]
        )
        callbacks = msgspec.convert(fields.get("transforms", ()), tuple[int, ...])
        return replace(options, transforms=tuple(partial(self._transform, number) for number in callbacks))

    def _transform(self, callback: int, manifest: Manifest, options: Options) -> tuple[Value, Options] | None:
        result = self._call(callback, manifest, options_to_json(options))
        if result is None:
            return None
        changed, changed_options = _checked(lambda: (result["object"], self._options(result["options"])))
        _checked(self._check_mentions)
        return changed, replace(changed_options, transforms=options.transforms)

    def _call(self, callback: int, *arguments: Json) -> Value:
        """A callback runs once for the same arguments, so an Output has one value however often it is used."""
        request = _line({"callback": callback, "arguments": arguments})
        if request not in self._answers:
            self._answers[request] = self._exchange(request)
        result = _checked(lambda: self._read(self._answers[request])["result"])
        _checked(self._check_mentions)
        return result

    def _read(self, line: bytes) -> Value:
        answer = json.loads(line, object_hook=self._value, parse_float=_finite, parse_constant=_finite)
        if "failure" in answer:
            self._raise(msgspec.convert(answer["failure"], Failure))
        return answer

    def _value(self, fields: dict[str, Value]) -> Value:
        if MARKER not in fields:
            return fields
        match fields[MARKER]:
            case ["ref", int(node)]:
                self._mentioned.add(node)
                return Ref(node)
            case ["get", base, str(step) | int(step)]:
                if isinstance(base, Ref | Get):
                    return replace(base, path=(*base.path, step))
                return Get(base, (step,))
            case ["call", int(callback), *arguments]:
                return Call(partial(self._call, callback), tuple(arguments))
            case ["concat" | "json" as name, *arguments] if name == "concat" or len(arguments) == 1:
                return Call(FUNCTIONS[name], tuple(arguments))
            case ["default", value, fallback]:
                return Default(value, fallback)
            case ["secret", value, bool(hidden)]:
                return Secret(value, hidden)
            case ["config", str(name)]:
                return SecretConfig(name)
            case ["define", int(number), value]:
                return self._definitions.setdefault(number, value)
            case ["defined", int(number)]:
                return self._definitions[number]
            case ["map", *pairs]:
                return dict(msgspec.convert(pairs, list[tuple[str, Value]]))
        raise ValueError("unknown expression")

    def _check_mentions(self) -> None:
        mentioned, self._mentioned = self._mentioned, set()
        if not all(0 <= node < self._node_count for node in mentioned):
            raise ValueError("no such node")

    def _raise(self, failure: Failure) -> NoReturn:
        places = [Source(self._locate(frame.file), frame.line) for frame in failure.frames]
        raise KubewrightError(
            failure.message + _callers(failure.frames, places),
            remedy=failure.remedy,
            source=next(iter(places), None),
            subject=failure.subject,
        )


def _callers(frames: Sequence[Frame], places: Sequence[Source]) -> str:
    return "".join(
        f"\n    called from {place}" + (f", in {frame.function}" if frame.function else "")
        for frame, place in zip(frames[1:], places[1:], strict=True)
    )


def _line(message: Json) -> bytes:
    return msgspec.json.encode(message) + b"\n"


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is out of range")
    return number


def _checked(read: Callable[[], T]) -> T:
    """Whatever is wrong with a line, the error never quotes it: it may hold secrets."""
    try:
        return read()
    except RecursionError:
        raise KubewrightError("the program's values are nested too deeply") from None
    except (ValueError, TypeError, LookupError) as error:
        cause = error if isinstance(error, msgspec.ValidationError) else type(error).__name__
        raise KubewrightError(f"the program sent something that is not part of the protocol ({cause})") from None
