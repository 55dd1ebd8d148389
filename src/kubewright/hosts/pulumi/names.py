"""URNs, types and ids, and the names of the resources that a program leaves unnamed."""

from collections.abc import Iterable
from hashlib import sha256

from kubewright.contracts.dialogue import Engine
from kubewright.graph.identity import Key
from kubewright.hosts.pulumi.messages import Message
from kubewright.project.pulumi_pins import Pins, within_stack

STACK = "pulumi:pulumi:Stack"
_MOST_ALIASES = 200
"""They multiply with those of each parent."""


class Names:
    def __init__(self, project: str, stack: str, pins: Pins, engine: Engine) -> None:
        self._prefix, self._pins, self._engine = f"urn:pulumi:{stack}::{project}", pins, engine

    def urn(self, parent: str, type: str, name: str) -> str:
        above = within_stack(parent).partition("::")[0]
        return f"{self._prefix}::{type if above in ('', STACK) else f'{above}${type}'}::{name}"

    def known_as(self, parent: list[str], type: str, name: str, aliases: Iterable[Message]) -> list[str]:
        """A resource's URN, then its former ones. `parent` is the same for its parent."""
        own, former = [(type, name)], []
        for alias in aliases:
            spec = alias.spec
            if alias.urn:
                former.append(alias.urn)
            elif spec.parent_urn or spec.no_parent:
                former.append(self.urn(spec.parent_urn, spec.type or type, spec.name or name))
            else:
                own.append((spec.type or type, spec.name or name))
        inherited = (
            self.urn(above, its_type, _under_former_parent(its_name, parent[0], above))
            for above in parent
            for its_type, its_name in own
        )
        return list(dict.fromkeys([*inherited, *former]))[:_MOST_ALIASES]

    def choose(self, known_as: list[str], stem: str) -> str:
        """The name that Pulumi gave it, else the one that it has had here, else the stem with a suffix of its own."""
        suffix = sha256(f"{self._engine.namespace} {known_as[0]}".encode()).hexdigest()[:8]
        return pinned(self._pins.names, known_as) or self.recorded(known_as) or f"{stem}{suffix}"

    def recorded(self, known_as: list[str]) -> str | None:
        return self._engine.name_of(map(handle_of, known_as))


def token_of(api_version: str, kind: str) -> str:
    return f"kubernetes:{api_version if '/' in api_version else f'core/{api_version}'}:{kind}"


def child_name(prefix: str, key: Key) -> str:
    return f"{prefix}{':' if prefix else ''}{identifier(key.namespace, key.name)}"


def identifier(namespace: str, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name


def handle_of(urn: str) -> str:
    return sha256(within_stack(urn).encode()).hexdigest()[:16]


def pinned(pins: dict[str, str], known_as: list[str]) -> str | None:
    return next((pins[key] for key in map(within_stack, known_as) if key in pins), None)


def _under_former_parent(name: str, parent: str, former_parent: str) -> str:
    """As in Pulumi, a child that is named after its parent follows the parent's renaming."""
    now, then = (within_stack(urn).partition("::")[2] for urn in (parent, former_parent))
    return then + name.removeprefix(now) if now and name.startswith(now) else name
