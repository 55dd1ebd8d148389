"""What a Pod's annotations and images tell each of its containers to do."""

import re
from typing import Literal

from msgspec import Struct

from kubewright.graph.values import Manifest

PREFIX = "sandbox.kubewright.dev/"
FAILURES = ("image-pull", "crash", "exit", "oom", "unready")
MISSING_TAGS = ("does-not-exist", "missing")

_LABEL = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?"
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REFERENCE = re.compile(
    rf"(?:(?P<registry>{_LABEL}(?:\.{_LABEL})*|\[[0-9a-fA-F:]+\])(?::\d+)?/)?{_PART}(?:/{_PART})*"
    r"(?::(?P<tag>\w[\w.-]{0,127}))?(?:@sha(?:256:[0-9a-f]{64}|384:[0-9a-f]{96}|512:[0-9a-f]{128}))?",
    re.ASCII,
)

Role = Literal["init", "sidecar", "main"]


class Script(Struct, frozen=True):
    name: str
    image: str
    role: Role
    failure: str | None = None
    """One of FAILURES, "invalid-image" or "unreachable-registry"."""
    delay: float = 0
    log: str = ""
    annotation_error: str | None = None
    """What is wrong with the annotations."""
    has_probe: bool = False


def scripts(pod: Manifest) -> list[Script]:
    """In the order in which the containers start."""
    containers: list[tuple[Manifest, Role]] = [
        (container, "sidecar" if container.get("restartPolicy") == "Always" else "init")
        for container in pod["spec"].get("initContainers", [])
    ]
    containers += [(container, "main") for container in pod["spec"]["containers"]]
    annotations = pod["metadata"].get("annotations", {})
    directives = {key.removeprefix(PREFIX): value for key, value in annotations.items() if key.startswith(PREFIX)}
    annotation_error = _annotation_error(directives, [container["name"] for container, _ in containers])

    def script(container: Manifest, role: Role) -> Script:
        name, image = container["name"], container["image"]
        addressed = directives["container"] == name if "container" in directives else role == "main"
        own = directives if addressed and not annotation_error else {}
        failure = image_failure(image) or own.get("fail")
        delay, log = float(own.get("start-delay", 0)), own.get("log", "")
        return Script(name, image, role, failure, delay, log, annotation_error, "readinessProbe" in container)

    return [script(container, role) for container, role in containers]


def image_failure(image: str) -> str | None:
    if not (reference := _REFERENCE.fullmatch(image)):
        return "invalid-image"
    if (reference["registry"] or "").endswith(".invalid"):
        return "unreachable-registry"
    return "image-pull" if reference["tag"] in MISSING_TAGS else None


def _annotation_error(directives: dict[str, str], containers: list[str]) -> str | None:
    choices = {"fail": FAILURES, "container": containers}
    for key, value in directives.items():
        if key not in ("fail", "container", "start-delay", "log"):
            return f"annotation {PREFIX}{key} is unknown; use fail, container, start-delay or log"
        if key in choices and value not in choices[key]:
            return f"annotation {PREFIX}{key} is {value!r}; use one of {', '.join(choices[key])}"
        if key == "start-delay" and not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", value):
            return f"annotation {PREFIX}{key} is {value!r}; use a number of seconds"
    return None
