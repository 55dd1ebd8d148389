"""Objects that Helm loses sight of. It prunes by one revision alone, so those of an unfinished upgrade would stay."""

from kubewright.graph.identity import Key
from kubewright.graph.plan import Change
from kubewright.graph.values import Manifest, dig
from kubewright.helm import records
from kubewright.providers.context import Context, gather_all
from kubewright.providers.release.contents import Contents


class Strays:
    def __init__(self, context: Context, release: Key) -> None:
        self._context, self._release = context, release
        self._cluster = context.clusters[release.cluster]
        self._going: dict[Key, Manifest] = {}

    async def plan(self, lines: list[Change], *, uninstalling: bool = False) -> list[Change]:
        """The deletions that the release's own lines lack. Uninstalling deletes all of those lines in Helm's order."""
        contents, known = Contents(self._context, self._cluster, self._release.namespace), self._context.journal.records
        staying = {line.key for line in lines if uninstalling or line.action != "delete"}
        staying |= known.keys() | self._context.desired.keys()
        made = {key: one for stored in await self._unsettled() for key, one in contents.keyed(stored.objects()).items()}
        found = await contents.changes({key: one for key, one in made.items() if key not in staying}, {})
        going = [line for line in found if line.action == "delete" and self._is_its_own(contents.live[line.key])]
        self._going = {line.key: contents.live[line.key] for line in going}
        listed = {line.key for line in lines}
        return [line for line in going if line.key not in listed]

    async def delete(self) -> None:
        await gather_all(
            self._cluster.client.delete(api, key.namespace, key.name, uid=live["metadata"]["uid"])
            for key, live in self._going.items()
            if (api := self._cluster.served(key, live["apiVersion"]))
        )

    async def _unsettled(self) -> list[records.Stored]:
        """The stack's revisions that never ended well, and the one that they were to replace."""
        client, namespace = self._cluster.client, self._release.namespace
        history = await records.history(client, namespace, self._release.name)
        settled = ["superseded", *(["deployed"] if dig(history[-1:], 0, "labels", "status") == "deployed" else [])]
        own = (one for one in history if one["labels"].get(records.STACK_LABEL) == self._context.stack.applyset_id)
        names = [one["name"] for one in own if one["labels"].get("status") not in settled]
        return list(filter(None, await gather_all(records.read(client, namespace, name) for name in names)))

    def _is_its_own(self, live: Manifest) -> bool:
        marks = [dig(live, "metadata", "annotations", f"meta.helm.sh/release-{part}") for part in ("name", "namespace")]
        return marks == [self._release.name, self._release.namespace]
