"""Getting an earlier revision into Helm's history, from which `helm rollback` takes it."""

from msgspec.structs import replace

from kubewright.graph.values import Manifest
from kubewright.helm import records
from kubewright.helm.objects import Rendered, unparse
from kubewright.helm.records import Revision
from kubewright.kube.apis import SECRETS
from kubewright.kube.client import Client

_ROLLBACK_EVENTS = {"pre-install": "pre-rollback", "post-install": "post-rollback"}


async def reinstate(client: Client, earlier: Revision, last: Revision | None, taken_over: list[Rendered]) -> int:
    """Return its number in the history. Helm may have dropped it, or given its number to another after an uninstall.

    `taken_over` are its objects that exist and that the last revision lacks. Helm refuses to roll back onto those.
    """
    namespace, name = earlier.release["namespace"], earlier.release["name"]
    if last is None:
        history = await records.history(client, namespace, name)
        number = int(history[-1]["labels"]["version"]) + 1 if history else 1
        await _add(client, _with_install_hooks(earlier), number, "failed")
        return number
    found = await records.read(client, namespace, earlier.secret["metadata"]["name"])
    if found and found.deploys_the_same_as(earlier) and not taken_over:
        return earlier.number
    # Helm prunes by the last revision, so a copy of that goes on top, and is written first.
    top = replace(last, release=last.release | {"manifest": unparse([*last.objects(), *taken_over])})
    await _add(client, top, last.number + 2, "deployed" if last.status == "deployed" else "failed")
    await _add(client, earlier, last.number + 1, "superseded")
    return last.number + 1


async def restore_hooks(client: Client, revision: Revision, earlier: Revision) -> None:
    """After a release that was uninstalled has come back, its install hooks are no rollback hooks any longer."""
    if revision.release.get("hooks"):
        await records.amend(client, revision, {"hooks": earlier.release["hooks"]}, {})


def _with_install_hooks(earlier: Revision) -> Revision:
    """The release is installed again, though it is `helm rollback` that does it."""

    def relabelled(hook: Manifest) -> Manifest:
        events = [event for event in hook.get("events") or () if event not in _ROLLBACK_EVENTS.values()]
        return hook | {"events": [_ROLLBACK_EVENTS.get(event, event) for event in events]}

    hooks = list(map(relabelled, earlier.release.get("hooks") or ()))
    return replace(earlier, release=earlier.release | {"hooks": hooks})


async def _add(client: Client, revision: Revision, number: int, status: str) -> None:
    info = revision.release["info"] | {"status": status, "description": f"Copy of revision {revision.number}"}
    secret = replace(revision, release=revision.release | {"version": number, "info": info}).encoded()
    secret["metadata"]["name"] = f"{records.secret_prefix(revision.release['name'])}{number}"
    secret["metadata"]["labels"] = revision.labels | {"version": str(number), "status": status}
    await client.create(SECRETS, secret, manager="helm")
