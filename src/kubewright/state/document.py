"""The state document: identities, edges, options and digests. It holds no object, credential or secret."""

from collections.abc import Callable, Iterable

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.secrets import ANY_STEP, Shape
from kubewright.graph.values import Json, Path

FORMAT = 1
KEPT_REVISIONS = 10

Origin = tuple[str, ...]
"""A node's place in the program, such as `("chart:db", "Service:web")`. It is no part of any identity."""


def installed_object(key: Key) -> Shape:
    """Where `Record.secret` has the fields of an object that the resource installs by itself, as a Release does."""
    return "(installed)", key.kind, key.namespace, key.name


class Record(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """One thing that the stack owns or, while it has no `uid`, is about to create."""

    key: Key
    api_version: str
    type: str = "object"
    """Names its provider."""
    origin: Origin = ()
    stage: int = 0
    """Its turn among the children of one component."""
    after: tuple[Key, ...] = ()
    after_origins: tuple[Origin, ...] = ()
    protect: bool = False
    retain: bool = False
    skip_await: bool = False
    wait_for: tuple[str, ...] = ()
    needs_endpoints: bool = False
    """For a Service: it selects one of the stack's workloads, and is ready only with an endpoint."""
    delete_timeout: float | None = None
    ignored: tuple[str, ...] = ()
    """Paths of fields whose changes are not drift."""
    secret: tuple[Shape, ...] = ()
    pattern: str | None = None
    """For an object from a file: the pattern that matched the file, or empty. None where that was not recorded."""
    uid: str = ""
    desired: str = ""
    """A digest of the form that was last written."""
    live: str = ""
    """A digest of the values that the stack owns, as that write returned them."""
    placeholders: tuple[Shape, ...] = ()
    """The owned fields that were empty then. Another manager that fills one causes no drift."""
    resource_version: str = ""
    data: dict[str, Json] = {}
    """The provider's own, which it reads into a struct."""
    handle: str = ""
    """As in `Node.handle`."""
    shown_origin: Origin = ()
    """The origin with the user's components named by their classes, where that differs. It is only for people."""

    @property
    def target_steps(self) -> Origin:
        """The steps that `--target` may name this by."""
        return self.origin + self.shown_origin

    def secret_fields_of(self, key: Key) -> list[Shape]:
        """The secret fields of this record's own object, or of one that its resource installs."""
        if key == self.key:
            return list(self.secret)
        prefix = installed_object(key)
        return [shape[len(prefix) :] for shape in self.secret if shape[: len(prefix)] == prefix]

    def without_secret_names(self, is_secret: Callable[[str], bool]) -> "Record":
        """A shape names a list's items and a map's keys, and such a name may be a secret too."""

        def concealed(shape: Shape) -> Shape:
            fixed = len(installed_object(self.key)) if shape[:1] == installed_object(self.key)[:1] else 1
            return *shape[:fixed], *(ANY_STEP if is_secret(step) else step for step in shape[fixed:])

        shapes = tuple(sorted(set(map(concealed, self.secret))))
        return self if shapes == self.secret else msgspec.structs.replace(self, secret=shapes)

    def with_secrets(self, shapes: Iterable[Shape]) -> "Record":
        merged = tuple(sorted({*self.secret, *shapes}))
        return self if merged == self.secret else msgspec.structs.replace(self, secret=merged)


class ClusterRecord(Struct, omit_defaults=True, rename="camel"):
    uid: str | None = None
    """Of the Namespace kube-system, if it could be read."""
    ca: str | None = None
    """A digest of the certificate authority."""
    server: str | None = None
    """A digest of the server's host and path. Version 0.1.0 recorded none."""
    namespace_uid: str | None = None
    """Of the stack's namespace, if that could be read and kube-system could not."""
    locator: dict[str, str] = {}
    """How to reach it again, with no credential; empty for the stack's own cluster."""
    known_as: list[str] = []
    """The program's names for it. The stack's own cluster has the empty one."""
    namespaces: dict[str, str] = {}
    """By those names: the default namespace, where the program leaves it to the kubeconfig."""

    def same_as(self, other: "ClusterRecord") -> bool | None:
        """Compare by the strongest evidence that both have. Return None if that does not settle it.

        A shared certificate authority proves nothing: Rancher gives one to all its clusters.
        """
        if self.uid and other.uid:
            return self.uid == other.uid
        if self.namespace_uid and other.namespace_uid:
            return self.namespace_uid == other.namespace_uid
        if self.ca and other.ca and self.ca != other.ca:
            return False
        return self.server == other.server if self.server and other.server else None

    def update(self, seen: "ClusterRecord") -> None:
        """Take up what a new connection to this cluster shows, and keep what its user may not read."""
        self.uid = seen.uid or self.uid
        self.namespace_uid = seen.namespace_uid or self.namespace_uid
        self.ca = seen.ca or self.ca
        self.server = seen.server


class Output(Struct, omit_defaults=True):
    value: Json = None
    vault: str | None = None
    """For a secret: the cluster in whose vault its value is."""
    field: tuple[Key, Path] | None = None
    """The field that it mirrors, if it is no more than that."""


class Run(Struct, omit_defaults=True):
    """A run that wrote something: one revision of the stack."""

    time: str
    command: str
    user: str
    result: str
    """It is `unfinished` while the run is under way, and stays so if the run is killed."""
    changes: dict[str, int] = {}
    revision: int = 0
    message: str | None = None
    commit: str | None = None
    clean: bool | None = None
    """Whether the checkout was just as its commit has it."""
    restores: int | None = None
    """For a rollback: the revision that it went back to."""
    partial: bool = False
    """It had targets."""
    restorable: bool = False
    """Whether a rollback can return to it."""
    clusters: list[str] = []
    """Those that keep the rest of the revision."""


class State(Struct):
    format: int
    project: str
    stack: str
    namespace: str
    clusters: dict[str, ClusterRecord] = {}
    records: list[Record] = []
    outputs: dict[str, Output] = {}
    history: list[Run] = []
    adopted: list[Key] = []
    """The records whose objects were there before the stack took them."""


class _Header(Struct):
    format: int


def encode(state: State) -> bytes:
    return msgspec.json.encode(state)


def decode(data: bytes, location: str) -> State:
    try:
        if (found := msgspec.json.decode(data, type=_Header).format) > FORMAT:
            raise KubewrightError(
                f"the state in {location} has format {found}, and this kubewright reads up to {FORMAT}",
                remedy="Upgrade kubewright. Nothing was changed.",
            )
        state = msgspec.json.decode(data, type=State)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise damaged(location, str(error)) from None
    for place, run in enumerate(state.history, 1):
        run.revision = run.revision or place  # Version 0.1.0 did not number its runs.
    return state


def damaged(location: str, cause: str) -> KubewrightError:
    return KubewrightError(
        f"the state in {location} is damaged: {cause}",
        remedy="Restore a copy with `kubewright state import --force`, or delete it and run `up`, "
        "which finds the program's objects again by their label. Nothing was changed.",
    )
