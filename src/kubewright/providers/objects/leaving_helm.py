"""Taking adopted objects out of Helm's record, so that a stray `helm uninstall` cannot delete them."""

import asyncio
from collections import defaultdict

from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest, dig
from kubewright.providers.context import Context


def _release_of(key: Key, live: Manifest) -> tuple[str, str, str]:
    name, namespace = (
        dig(live, "metadata", "annotations", f"meta.helm.sh/release-{part}") or "" for part in ("name", "namespace")
    )
    return name, namespace, key.cluster


class Leavers:
    """A record is rewritten once for all of its objects, before the first of them loses Helm's annotations."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._keys: dict[tuple[str, str, str], set[Key]] = defaultdict(set)
        self._turn = asyncio.Lock()

    def expect(self, key: Key, live: Manifest) -> None:
        if all((release := _release_of(key, live))[:2]):
            self._keys[release].add(key)

    async def leave(self, key: Key, live: Manifest) -> None:
        name, namespace, cluster = release = _release_of(key, live)
        if release not in self._keys:
            return
        from kubewright.helm import records
        from kubewright.providers.hooks.phases import hooks_key

        if hooks_key(name, namespace, cluster, "post") in self._context.desired:
            return  # A Chart retires the whole record itself, once its hooks have run.
        async with self._turn:
            if keys := self._keys.get(release):
                await records.let_go(self._context.clusters[cluster].client, namespace, name, keys)
                del self._keys[release]
