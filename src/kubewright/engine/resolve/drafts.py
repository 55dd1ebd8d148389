"""From an evaluated manifest to a resource: checked, with its annotations read and its record begun."""

from msgspec import Struct

from kubewright.cluster.cluster import Cluster
from kubewright.contracts.component import Child
from kubewright.contracts.steps import Resource
from kubewright.engine.resolve.evaluate import Need
from kubewright.engine.resolve.tree import Tree
from kubewright.graph import fieldpath
from kubewright.graph.errors import KubewrightError, Source, did_you_mean
from kubewright.graph.identity import Key, group_of
from kubewright.graph.kinds import is_built_in
from kubewright.graph.nodes import Options, Timeouts, inherit
from kubewright.graph.secrets import Shape
from kubewright.graph.values import Json, Manifest, dig
from kubewright.ssa.ignored import as_stored
from kubewright.state.document import Record

_DEPENDS_ON = "config.kubernetes.io/depends-on"


class Placement(Struct, frozen=True):
    cluster: Cluster | None
    """None when rendering."""
    name: str
    """As in `Key.cluster`."""
    namespace: str
    """The default one."""


class Draft(Struct, eq=False):
    """An object that has no identity yet, since its kind's scope or a `restart_on` target is still to be learned."""

    child: Child
    node: int
    placement: Placement
    options: Options
    secret: set[Shape]
    reads: set[Key]
    needs: list[Need] = []

    @property
    def group_kind(self) -> tuple[str, str]:
        body = self.child.body
        return group_of(body["apiVersion"], body["kind"]), body["kind"]

    def key(self, namespaced: bool) -> Key:
        metadata = self.child.body["metadata"]
        namespace = (
            (metadata.get("namespace") or self.child.namespace or self.placement.namespace) if namespaced else ""
        )
        return Key(*self.group_kind, namespace, metadata["name"], self.placement.name)


def with_name(manifest: Json, name: str) -> Manifest:
    """Give it the program's name unless it has its own. Raises if it lacks what every object needs."""
    if not isinstance(manifest, dict) or not isinstance(metadata := manifest.get("metadata") or {}, dict):
        raise KubewrightError("an object and its metadata must be mappings")
    manifest["metadata"] = metadata = {field: value for field, value in metadata.items() if value is not None}
    metadata["name"] = metadata.get("name") or name
    for field, value in (("apiVersion", manifest.get("apiVersion")), ("kind", manifest.get("kind"))):
        if not value or not isinstance(value, str):
            raise KubewrightError(f"{field} is missing, or is not text")
    for field, kind in (("name", str), ("namespace", str), ("labels", dict), ("annotations", dict)):
        if not isinstance(metadata.get(field, kind()), kind):
            raise KubewrightError(f"metadata.{field} must be {'text' if kind is str else 'a mapping'}")
    return manifest


def resource_of(
    key: Key, api_version: str, draft: Draft, tree: Tree, *, is_manifest: bool, waits_for: tuple[Key, ...] = ()
) -> Resource:
    child, options, secret = draft.child, draft.options, draft.secret
    annotations = (dig(child.body, "metadata", "annotations") or {}) if is_manifest else {}
    if annotations:
        options = inherit(_annotated_options(annotations), options)
    for text in (*options.ignore_changes, *options.replace_on_changes):
        fieldpath.parse(text)
    if options.wait_for:
        from kubewright.readiness.conditions import parse_wait_for

        for text in options.wait_for:
            parse_wait_for(text)
    if secret & {(), ("metadata",), ("metadata", "name"), ("metadata", "namespace")}:
        raise KubewrightError(
            "its name or namespace is a secret",
            remedy="Use a value that is not secret: both are shown in plans and kept in state.",
        )
    annotated = _named_objects(annotations[_DEPENDS_ON], key.cluster) if _DEPENDS_ON in annotations else ()
    origin, shown_origin = tree.origins[draft.node], tree.shown_origin(draft.node)
    record = Record(
        key,
        api_version,
        child.type,
        origin,
        child.stage,
        after=(*annotated, *sorted(draft.reads.difference(annotated))),
        protect=bool(options.protect),
        retain=bool(options.retain_on_delete),
        skip_await=bool(options.skip_await),
        wait_for=options.wait_for,
        delete_timeout=options.timeouts.delete if options.timeouts else None,
        ignored=tuple(as_stored(key, text) for text in options.ignore_changes),
        secret=tuple(sorted(secret)),
        pattern=child.pattern,
        handle=tree.nodes[draft.node].handle,
        shown_origin=() if shown_origin == origin else shown_origin,
    )
    return Resource(
        child.body,
        record,
        options,
        draft.node,
        child.source,
        child.line_of,
        waits_for=(*annotated, *waits_for),
        notes=child.notes,
        losses=child.losses,
        goes_with=child.goes_with,
        memento=child.memento,
    )


def _annotated_options(annotations: dict[str, Json]) -> Options:
    seconds = annotations.get("pulumi.com/timeoutSeconds")
    if seconds is not None and not (str(seconds).isdecimal() and int(seconds)):
        raise KubewrightError(
            f"the annotation pulumi.com/timeoutSeconds cannot be {seconds!r}",
            remedy='Give whole seconds, such as "300".',
        )
    return Options(
        skip_await=annotations.get("pulumi.com/skipAwait") == "true" or None,
        force_conflicts=annotations.get("pulumi.com/patchForce") == "true" or None,
        wait_for=(str(annotations["pulumi.com/waitFor"]),) if "pulumi.com/waitFor" in annotations else (),
        timeouts=Timeouts(*[int(seconds)] * 3) if seconds else None,
    )


def _named_objects(text: str, cluster: str) -> tuple[Key, ...]:
    keys = []
    for reference in str(text).split(","):
        match reference.strip().split("/"):
            case [group, "namespaces", namespace, kind, name]:
                keys.append(Key(group, kind, namespace, name, cluster))
            case [group, kind, name]:
                keys.append(Key(group, kind, "", name, cluster))
            case _:
                remedy = "Write GROUP/namespaces/NAMESPACE/KIND/NAME or GROUP/KIND/NAME, with an empty group for core."
                raise KubewrightError(
                    f"{reference.strip()!r} in the annotation {_DEPENDS_ON} does not name an object", remedy=remedy
                )
    return tuple(keys)


def unknown_kind(draft: Draft, source: Source | None) -> KubewrightError:
    """Why the cluster has no place for the object, and what it has instead."""
    cluster, api_version = draft.placement.cluster, draft.child.body["apiVersion"]
    assert cluster
    group, kind = draft.group_kind
    subject = f"{kind} {draft.child.body['metadata']['name']}"
    try:
        cluster.require_group(group)
    except KubewrightError as error:
        return error.about(subject, source)
    apis = [*cluster.discovery.apis, *cluster.promised.values()]
    same_kind = [api for api in apis if api.kind == kind]
    if better := [api for api in same_kind if api.group == group] or same_kind:
        remedy: str | None = f"It serves {kind} as {better[0].api_version}."
    elif not (remedy := did_you_mean(kind, (api.kind for api in apis if api.group == group))):
        remedy = "Add its CRD to the program, or depend on what installs it."
        remedy = "Check the kind, and whether the cluster has that API turned on." if is_built_in(group) else remedy
    return KubewrightError(
        f"the cluster does not serve {kind} in {api_version}", remedy=remedy, subject=subject, source=source
    )
