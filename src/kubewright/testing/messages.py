"""What a test asks of the engine and gets back. Both are plain data, so they can pass between processes."""

from collections.abc import Mapping
from dataclasses import dataclass

from kubewright.graph.errors import KubewrightError, Source, raise_all
from kubewright.graph.identity import Key
from kubewright.graph.nodes import Options
from kubewright.graph.values import Json, Manifest
from kubewright.graph.wire import options_from_json, options_to_json


@dataclass(frozen=True)
class RenderRequest:
    """The arguments of `testing.render`."""

    folder: str | None
    """None if the program is a function of the test."""
    stack: str
    namespace: str | None
    config: Mapping[str, Json]
    secrets: Mapping[str, str]
    live: Mapping[str, Manifest]
    stacks: Mapping[str, Json]


@dataclass(frozen=True)
class RenderedObject:
    key: Key
    body: Manifest
    options: Options


@dataclass(frozen=True)
class RenderResult:
    resources: list[RenderedObject]
    outputs: dict[str, Json]
    left_out: list[str]


def result_to_json(result: RenderResult) -> Json:
    resources = [[found.key, found.body, options_to_json(found.options)] for found in result.resources]
    return vars(result) | {"resources": resources}


def error_to_json(error: KubewrightError) -> Json:
    return {
        "errors": [
            [single.message, single.remedy, single.subject, single.source and vars(single.source)]
            for single in error.errors
        ]
    }


def result_from_json(answer: Json) -> RenderResult:
    """Return the result that the answer holds, or raise its errors."""
    raise_all(
        [
            KubewrightError(message, remedy=remedy, subject=subject, source=source and Source(**source))
            for message, remedy, subject, source in answer.get("errors", ())
        ]
    )
    resources = [RenderedObject(Key(*key), body, options_from_json(given)) for key, body, given in answer["resources"]]
    return RenderResult(resources, answer["outputs"], answer["left_out"])
