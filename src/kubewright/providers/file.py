"""The provider of manifests that are written to a folder instead of a cluster, as for GitOps.

The folders and the names of the files are those of Pulumi's `renderYamlToDirectory`.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from kubewright.contracts.provider import Outcomes, Provider
from kubewright.contracts.steps import Observed, Operation, Resource, Result, Step, own_operation, plain_step
from kubewright.contracts.view import ApplyIO, PlanView
from kubewright.graph.diff import differences, same
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import CRD
from kubewright.graph.secrets import secret_paths, secret_shapes
from kubewright.graph.values import Manifest
from kubewright.kube.discovery import check_name
from kubewright.manifest.documents import read_yaml
from kubewright.manifest.serializer import to_yaml
from kubewright.readiness.verdict import Broken, Ready
from kubewright.state.document import Record

_CRD_FOLDER, _MANIFEST_FOLDER = "0-crd", "1-manifest"


class Files(Provider[None]):
    """The inputs are `directory` and `manifest`. A key has the object's name, and the file's path as its part."""

    def identify(self, name: str, inputs: Manifest, cluster: str) -> tuple[Key, str]:
        manifest = inputs["manifest"]
        key = key_of(manifest)
        api_version = manifest["apiVersion"].replace("/", "_")
        file = check_name(f"{api_version}-{key.kind.lower()}-{key.namespace or 'default'}-{key.name}.yaml")
        path = PurePosixPath(inputs["directory"], _CRD_FOLDER if key.group_kind == CRD else _MANIFEST_FOLDER, file)
        return Key("kubewright.dev", "File", "", key.name, cluster, str(path)), "kubewright.dev/v1"

    async def plan(self, wanted: list[Resource], view: PlanView) -> Outcomes[None]:
        view.secrets.learn([resource.body["manifest"] for resource in wanted])
        writers = _writers(view)
        return [_clash(resource, writers, view) or _step(resource, view) for resource in wanted]

    async def plan_delete(self, records: list[Record], view: PlanView) -> list[Step[None]]:
        writers = _writers(view)
        return [_removal(record, writers, view) for record in records]

    async def observe(self, records: list[Record], view: PlanView) -> list[Observed]:
        return [
            Observed(record, None, Broken("it does not exist"), "deleted")
            if _read(record.key, view) is None
            else Observed(record, {}, Ready())
            for record in records
        ]

    async def apply(self, step: Step[None], io: ApplyIO) -> Result:
        """The file appears whole, and only its owner can read it."""
        assert step.resource
        path, manifest = _path(step.key, io), step.resource.body["manifest"]
        with _explained("written", step.key):
            for folder in (_CRD_FOLDER, _MANIFEST_FOLDER):
                (io.directory / step.key.part).parent.with_name(folder).mkdir(parents=True, exist_ok=True)
            if step.action == "create" and os.path.lexists(path):
                raise KubewrightError("it has appeared since the plan was made", remedy="Run the command again.")
            with TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
                partial = Path(scratch, "partial")
                partial.write_text(to_yaml(manifest), encoding="utf-8")
                partial.chmod(0o600)
                partial.replace(path)
        return Result(step.record, manifest)

    async def delete(self, step: Step[None], io: ApplyIO, *, wait: bool) -> None:
        with _explained("deleted", step.key):
            _path(step.key, io).unlink(missing_ok=True)


def _writers(view: PlanView) -> dict[Path, Key]:
    """For each file that the program declares, the first key that leads to it. Several paths can lead to one file."""
    keys = [key for key, resource in view.desired.items() if resource.record.type == "file"]
    return {_path(key, view): key for key in reversed(keys)}


def _clash(resource: Resource, writers: dict[Path, Key], view: PlanView) -> KubewrightError | None:
    first = writers.get(_path(resource.key, view), resource.key)
    if first == resource.key:
        return None
    message = f"it would overwrite {first}"
    return KubewrightError(message, remedy="Rename one of the objects.", subject=resource.key, source=resource.source)


def _step(resource: Resource, view: PlanView) -> Step[None]:
    key, manifest = resource.key, resource.body["manifest"]
    live, previous = _read(key, view), view.records.get(key)
    by_kind = (("manifest", *shape) for shape in secret_shapes(key_of(manifest).group_kind))
    record = resource.record.with_secrets([*by_kind, *view.secrets.shapes_in({"manifest": manifest})])
    if previous and same(live, manifest):
        return Step(record, (own_operation("unchanged", record, live),), None, resource)
    holds_secret = any(secret_paths(resource.body, record.secret))
    # A field that was secret still holds its old value.
    secret = frozenset(shape[1:] for shape in (*record.secret, *(previous.secret if previous else ())))
    operation = Operation(
        "create" if live is None else "update",
        key,
        record.api_version,
        live,
        intended=manifest,
        declared=manifest,
        diff=() if live is None else tuple(differences(live, manifest)),
        notes=("it holds a secret in plain text",) if holds_secret else (),
        other_owner=None,
        secret=secret,
    )
    if live is not None and previous is None:
        operation = replace(operation, action="adopt", other_owner="whoever wrote that file")
    return Step(record, (operation,), None, resource)


def _removal(record: Record, writers: dict[Path, Key], view: PlanView) -> Step[None]:
    if heir := writers.get(_path(record.key, view)):
        return plain_step("forget", record, None, f"it stays as {heir}")
    if _read(record.key, view) is None:
        return plain_step("forget", record, None, "it is gone already")
    return plain_step("delete", record)


def _path(key: Key, view: PlanView) -> Path:
    path = view.directory / key.part
    return Path(os.path.realpath(path.parent), path.name)


def _read(key: Key, view: PlanView) -> Manifest | None:
    """None if there is no such file, and an empty mapping if it holds no manifest."""
    with _explained("read", key):
        try:
            data = _path(key, view).read_bytes()
        except FileNotFoundError:
            return None
    with suppress(KubewrightError):
        if isinstance(manifest := read_yaml(data, key.part), dict):
            return manifest
    return {}


@contextmanager
def _explained(verb: str, key: Key) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Check the provider's renderYamlToDirectory, and your rights in that folder."
        raise KubewrightError(f"it cannot be {verb}: {error.strerror}", remedy=remedy, subject=key) from None
