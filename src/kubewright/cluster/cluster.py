"""One cluster that a run is connected to: its client, its kinds, its vault and its watches."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING

from kubewright.cluster.admission import Admission
from kubewright.cluster.first_reads import FirstReads
from kubewright.cluster.reads import get_if_allowed, read_many
from kubewright.cluster.schemas import Schemas
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import NAMESPACES
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api, Discovery
from kubewright.kube.errors import ApiError
from kubewright.ssa.managers import PART_OF
from kubewright.state.document import Record
from kubewright.state.store import StackId
from kubewright.state.vault import Vault
from kubewright.tools.tasks import gather_all, uninterrupted

if TYPE_CHECKING:
    from kubewright.cluster.waiting.waiter import Waiter

MADE_FOR_STATE = "kubewright.dev/made-for-state"
_DISCOVERY_LAG = 0.5
_DISCOVERY_ATTEMPTS = 10


class Cluster:
    def __init__(self, name: str, client: Client, discovery: Discovery, vault: Vault, stack: StackId) -> None:
        self.name = name
        """Its name in state, as in `Key.cluster`."""
        self.client = client
        self.discovery = discovery
        self.vault = vault
        self.state_namespace = stack.namespace
        """Holds the vault and, on the stack's own cluster, state and lock."""
        self.selector = f"{PART_OF}={stack.applyset_id}"
        self.promised: dict[tuple[str, str], Api] = {}
        """By apiVersion and kind: what the program's CRDs define, whether or not it is served yet."""
        self.drawn: dict[tuple[Key, bytes], Manifest] = {}
        """The generated values of this run, by what they were chosen from."""
        self._first_reads: FirstReads | None = None
        self._prepared: asyncio.Future[None] | None = None
        self.has_state_namespace = False
        """Set by one who has seen it, which saves asking again."""

    @cached_property
    def waiter(self) -> "Waiter":
        from kubewright.cluster.waiting.waiter import Waiter

        return Waiter(self.client, self.selector)

    @cached_property
    def admission(self) -> Admission:
        return Admission(self.client, self.discovery)

    @cached_property
    def schemas(self) -> Schemas:
        return Schemas(self.client)

    def api(self, api_version: str, kind: str) -> Api | None:
        """Where an object of this form is written."""
        return self.discovery.find(api_version, kind) or self.promised.get((api_version, kind))

    def served(self, key: Key, api_version: str) -> Api | None:
        """Where an object is read: at its version if that is served, else at any. None if its kind is gone."""
        api = self.discovery.find(api_version, key.kind) or self.discovery.preferred(key.group, key.kind)
        if api is None:
            self.require_group(key.group)
        return api

    async def read_objects(self, apis: Mapping[Key, Api], likely_labels: str = "") -> dict[Key, Manifest]:
        """Those of the objects that exist. A failed read raises, and never counts as absent.

        `likely_labels` selects most of them, if they do not carry the stack's label.
        """
        labels = likely_labels or self.selector

        async def read(api: Api, keys: list[Key]) -> dict[Key, Manifest]:
            if self._first_reads is None:
                return await read_many(self.client, api, labels, keys)
            # What state records is being read already, so the rest most likely does not exist yet.
            self._first_reads.begin(api, keys, partial(read_many, self.client, api, labels, are_new=not likely_labels))
            return await self._first_reads.result(api, keys)

        parts = await gather_all(read(api, keys) for api, keys in _by_api(apis).items())
        return {key: live for part in parts for key, live in part.items()}

    def begin_first_reads(self, records: Iterable[Record]) -> None:
        self._first_reads = FirstReads()
        own = (record for record in records if record.key.cluster == self.name and record.type == "object")
        apis = {record.key: api for record in own if (api := self.discovery.find(record.api_version, record.key.kind))}
        for api, keys in _by_api(apis).items():
            self._first_reads.begin(api, keys, partial(read_many, self.client, api, self.selector))

    async def end_first_reads(self) -> None:
        reads, self._first_reads = self._first_reads, None
        if reads:
            await reads.cancel()

    async def rediscover(self) -> bool:
        """Whether the served kinds have changed. Discovery lags behind a CRD, so this pauses first."""
        await asyncio.sleep(_DISCOVERY_LAG)
        before, self.discovery = self.discovery, await self.client.discover(refresh=True)
        if (has_changed := set(before.apis) != set(self.discovery.apis)) and self._first_reads:
            self._first_reads.forget()
        return has_changed

    async def confirm_unserved(self, api_version: str, kind: str) -> None:
        """A server that has just started leaves custom kinds out of its index, which must not read as deleted."""
        for _ in range(_DISCOVERY_ATTEMPTS):
            try:
                resources = dig(await self.client.get_json(f"/apis/{api_version}"), "resources") or ()
            except ApiError as error:
                if error.status != 404:
                    raise
                resources = ()
            if not any(resource["kind"] == kind for resource in resources):
                return
            await self.rediscover()
            if self.discovery.find(api_version, kind):
                return
        raise KubewrightError(
            f"the cluster serves {kind} in {api_version}, and its index of kinds does not say so",
            remedy="Its API server may be starting. Run the command again.",
        )

    def require_group(self, group: str) -> None:
        """Raise if the API group is unavailable, because its objects may exist all the same."""
        for group_version, reason in self.discovery.broken.items():
            if group_version.rpartition("/")[0] == group:
                raise KubewrightError(
                    f"the API {group_version} is unavailable: {reason}", remedy="Repair its APIService, then run again."
                )

    async def ensure_state_namespace(self) -> None:
        """Create the state namespace unless it exists."""
        if self.has_state_namespace:
            return
        self._prepared = self._prepared or asyncio.ensure_future(self._make_state_namespace())
        await asyncio.shield(self._prepared)

    async def _make_state_namespace(self) -> None:
        metadata = {"name": self.state_namespace, "labels": {MADE_FOR_STATE: "true"}}
        try:
            live = await self.client.get(NAMESPACES, "", self.state_namespace)
        except ApiError as error:
            if error.status == 403:  # Rights in one namespace only: it is there, or the next write will say.
                return
            raise
        if live and "deletionTimestamp" in live["metadata"]:
            await self._await_deletion(live)
        elif live:
            return
        try:
            body = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
            await self.client.create(NAMESPACES, body, manager="kubewright")
        except ApiError as error:
            if error.reason != "AlreadyExists":
                error.remedy = f"Create the namespace {self.state_namespace}, or choose another with -n."
                raise

    async def await_state_namespace_deletion(self, tell: Callable[[str], None]) -> bool:
        """If the namespace was made for state and is being deleted, wait until it is gone and return True."""
        live = await get_if_allowed(self.client, NAMESPACES, "", self.state_namespace)
        if live and "deletionTimestamp" in live["metadata"] and dig(live, "metadata", "labels", MADE_FOR_STATE):
            tell(f"waiting until the namespace {self.state_namespace}, which is being deleted, is gone")
            await self._await_deletion(live)
            return True
        return False

    async def _await_deletion(self, namespace: Manifest) -> None:
        await self.waiter.gone(NAMESPACES, namespace, timeout=120, report=lambda _: None)

    async def save_vault(self) -> None:
        if self.vault.is_new:
            await self.ensure_state_namespace()
        await uninterrupted(self.vault.save())

    async def close(self) -> None:
        if "waiter" in vars(self):
            await self.waiter.close()


def _by_api(apis: Mapping[Key, Api]) -> dict[Api, list[Key]]:
    keys: dict[Api, list[Key]] = defaultdict(list)
    for key, api in apis.items():
        keys[api].append(key)
    return keys
