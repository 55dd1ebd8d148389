"""What Helm remembers of a release: one Secret for each revision."""

import gzip
import zlib
from base64 import b64decode, b64encode
from collections.abc import Collection

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key, key_of
from kubewright.graph.values import Json, Manifest, dig
from kubewright.helm.objects import Rendered, parse, unparse
from kubewright.kube.apis import SECRETS
from kubewright.kube.client import Client

UNFINISHED = ("pending-install", "pending-upgrade", "pending-rollback", "uninstalling")
STACK_LABEL, INPUTS_LABEL, POST_RENDERED_LABEL = (
    f"kubewright.dev/{name}" for name in ("stack", "inputs", "post-rendered")
)
"""On Helm's own record, so that they are true whenever a run is killed."""


def release_key(name: str, namespace: str, cluster: str) -> Key:
    return Key("helm.sh", "Release", namespace, name, cluster)


def hooks_key(release: str, namespace: str, cluster: str, time: str) -> Key:
    """The key of the marker that runs a Chart's `pre` or `post` hooks."""
    return Key("helm.sh", "Hooks", namespace, f"{release}.{time}", cluster)


def secret_prefix(release: str) -> str:
    return f"sh.helm.release.v1.{release}.v"


class Revision(Struct, frozen=True):
    """One revision of a release, and the Secret that holds it."""

    secret: Manifest
    release: Manifest

    @property
    def number(self) -> int:
        return int(self.release["version"])

    @property
    def status(self) -> str:
        return str(dig(self.release, "info", "status"))

    @property
    def labels(self) -> dict[str, str]:
        return dict(self.secret["metadata"]["labels"])

    @property
    def config(self) -> Manifest:
        """The values that it was given."""
        return self.release.get("config") or {}

    def objects(self) -> list[Rendered]:
        """Without hooks and crds/."""
        return parse(self.release.get("manifest", ""))

    def hooks(self) -> list[Rendered]:
        hooks = self.release.get("hooks") or ()
        return parse("".join(f"---\n# Source: {hook['path']}\n{hook['manifest']}\n" for hook in hooks))

    def deploys_the_same_as(self, other: "Revision") -> bool:
        parts = ("manifest", "hooks", "config")
        mine, theirs = ([_without_last_run(side.release.get(part)) for part in parts] for side in (self, other))
        return mine == theirs and self.labels.get(INPUTS_LABEL) == other.labels.get(INPUTS_LABEL)

    def copy(self) -> Manifest:
        """Its Secret, without what the server adds."""
        metadata = {field: self.secret["metadata"][field] for field in ("name", "namespace", "labels")}
        return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata} | {
            field: self.secret[field] for field in ("type", "data")
        }

    def encoded(self) -> Manifest:
        """As `copy`, for a revision whose `release` has been changed."""
        return self.copy() | {"data": {"release": _encode(self.release)}}

    def summary(self) -> dict[str, Json]:
        chart = dig(self.release, "chart", "metadata") or {}
        named = {"name": self.release["name"], "namespace": self.release["namespace"], "chart": chart.get("name")}
        versions = {"version": chart.get("version"), "appVersion": chart.get("appVersion", "")}
        return named | versions | {"revision": self.number, "status": self.status}


def _without_last_run(part: Json) -> Json:
    """Helm notes in each hook when it last ran."""
    return [hook | {"last_run": None} for hook in part] if isinstance(part, list) else part or None


def _encode(release: Manifest) -> str:
    return b64encode(b64encode(gzip.compress(msgspec.json.encode(release)))).decode()


async def history(client: Client, namespace: str, name: str) -> list[Manifest]:
    """The metadata of its Secrets, oldest first."""
    listing = await client.list(SECRETS, namespace, labels=f"owner=helm,name={name}", metadata_only=True)
    found = (secret["metadata"] for secret in listing.items)
    return sorted(found, key=lambda metadata: int(metadata["labels"].get("version", 0)))


async def latest(client: Client, namespace: str, name: str) -> Revision | None:
    """None also for a release that was uninstalled with its history kept."""
    revisions = await history(client, namespace, name)
    revision = await read(client, namespace, revisions[-1]["name"]) if revisions else None
    return revision if revision and revision.status != "uninstalled" else None


async def read(client: Client, namespace: str, secret_name: str) -> Revision | None:
    if (secret := await client.get(SECRETS, namespace, secret_name)) is None:
        return None
    return decode(secret)


def decode(secret: Manifest) -> Revision:
    try:
        data = b64decode(b64decode(secret["data"]["release"]))
        return Revision(
            secret, msgspec.json.decode(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data, type=Manifest)
        )
    except (KeyError, ValueError, OSError, EOFError, zlib.error, msgspec.DecodeError):
        raise KubewrightError(
            f"Helm's record in the Secret {key_of(secret).namespace}/{key_of(secret).name} is damaged",
            remedy="Delete that Secret, and the revision before it counts.",
        ) from None


async def mark_failed(client: Client, revision: Revision) -> None:
    """Helm refuses to touch a release whose last operation never ended."""
    info = revision.release["info"] | {"status": "failed", "description": "Interrupted"}
    await amend(client, revision, {"info": info}, {"status": "failed"})


async def let_go(client: Client, namespace: str, name: str, keys: Collection[Key], *, keep_empty: bool = False) -> None:
    """Make Helm forget these objects and, unless `keep_empty`, the whole release once it has no others."""
    if (revision := await latest(client, namespace, name)) is None:
        return
    # A rendered object of any scope has a namespace in its key.
    gone = {key._replace(namespace=key.namespace or "*", cluster="") for key in keys}
    objects = revision.objects()
    kept = [item for item in objects if gone.isdisjoint([item.key(namespace), item.key("")._replace(namespace="*")])]
    if not (kept or keep_empty):
        await retire(client, namespace, name)
    elif len(kept) < len(objects):
        await amend(client, revision, {"manifest": unparse(kept)}, {})


async def amend(client: Client, revision: Revision, changes: Manifest, labels: dict[str, str]) -> None:
    metadata = revision.secret["metadata"]
    marks = {"resourceVersion": metadata["resourceVersion"], "labels": labels}
    patch = {"metadata": marks, "data": {"release": _encode(revision.release | changes)}}
    await client.patch(SECRETS, metadata["namespace"], metadata["name"], patch, manager="helm")


async def retire(client: Client, namespace: str, name: str) -> None:
    """Make Helm forget the release and leave its objects. The latest goes last, so an older one never counts."""
    for metadata in await history(client, namespace, name):
        await client.delete(SECRETS, namespace, metadata["name"], uid=metadata["uid"])
