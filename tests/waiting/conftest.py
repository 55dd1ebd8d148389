import asyncio
from contextlib import asynccontextmanager

import msgspec
import pytest
from support.clients import connect

from kubewright.cluster.waiting.waiter import Waiter
from kubewright.kube.apis import CONFIG_MAPS
from kubewright.kube.client import Client
from kubewright.kube.errors import ApiError
from kubewright.readiness.verdict import Unconfirmed


class Site:
    """One test's namespace, with an administrator who applies objects and a waiter that awaits them."""

    def __init__(self, client, waiter, namespace):
        self.client, self.waiter, self.namespace = client, waiter, namespace
        self.reasons = []

    async def api(self, obj):
        return (await self.client.discover()).find(obj["apiVersion"], obj["kind"])

    async def apply(self, api_version, kind, name, *, labelled=True, metadata=None, **fields):
        obj = {"apiVersion": api_version, "kind": kind, **fields}
        api = await self.api(obj)
        obj["metadata"] = {"name": name, "labels": {"stack": self.namespace} if labelled else {}}
        obj["metadata"] |= ({"namespace": self.namespace} if api.namespaced else {}) | (metadata or {})
        return await self.client.apply(api, obj, manager="test", force=True)

    async def workload(self, kind, name="web", *, image="app:1", does=None, labelled=True, **spec):
        """`does` holds the annotations that tell the simulated node how the Pods behave."""
        annotations = {f"sandbox.kubewright.dev/{key}": value for key, value in (does or {}).items()}
        pod = {"containers": [{"name": "app", "image": image}], "restartPolicy": "Never" if kind == "Job" else "Always"}
        spec["template"] = {"metadata": {"labels": {"app": name}, "annotations": annotations}, "spec": pod}
        if kind == "Job":
            return await self.apply("batch/v1", kind, name, spec=spec | {"backoffLimit": 0})
        spec["selector"] = {"matchLabels": {"app": name}}
        return await self.apply("apps/v1", kind, name, labelled=labelled, spec=spec)

    async def service(self, name="web", app="web", metadata=None, **spec):
        spec |= {"selector": {"app": app}, "ports": [{"port": 80}]}
        return await self.apply("v1", "Service", name, metadata=metadata, spec=spec)

    async def claim(self, name="data", **spec):
        spec |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        return await self.apply("v1", "PersistentVolumeClaim", name, spec=spec)

    async def patch(self, obj, patch, **options):
        place = obj["metadata"].get("namespace", ""), obj["metadata"]["name"]
        return await self.client.patch(await self.api(obj), *place, patch, manager="test", **options)

    async def get(self, obj):
        return await self.client.get(await self.api(obj), obj["metadata"].get("namespace", ""), obj["metadata"]["name"])

    async def delete(self, obj):
        place = obj["metadata"].get("namespace", ""), obj["metadata"]["name"]
        return await self.client.delete(await self.api(obj), *place, uid=obj["metadata"]["uid"])

    async def ready(self, live, timeout=60, **options):
        api = await self.api(live)
        live, verdict = await self.waiter.ready(api, live, timeout=timeout, report=self.reasons.append, **options)
        return live, f"not confirmed: {verdict.note}" if isinstance(verdict, Unconfirmed) else verdict.note

    async def gone(self, live, timeout=60):
        await self.waiter.gone(await self.api(live), live, timeout=timeout, report=self.reasons.append)

    async def reported(self, words):
        async with asyncio.timeout(60):
            while not any(words in reason for reason in self.reasons):
                await asyncio.sleep(0.02)


async def is_authorized(client, namespace):
    """A new RoleBinding takes a moment to count."""
    try:
        await client.get(CONFIG_MAPS, namespace, "any")
    except ApiError:
        return False
    return True


@pytest.fixture
def open_site(kubeconfig, namespace):
    """`through` is another kubeconfig for the waiter; `rules` are the only rights that it then has."""

    @asynccontextmanager
    async def open_(through=kubeconfig, rules=None):
        async with connect(kubeconfig) as admin, connect(through) as watcher:
            site = Site(admin, None, namespace)
            connection = watcher.connection
            if rules is not None:
                rules = [*rules, {"resources": ["configmaps"], "verbs": ["get"]}]
                rbac, role = "rbac.authorization.k8s.io", {"kind": "Role", "name": "limited"}
                await site.apply(f"{rbac}/v1", "Role", "limited", rules=[{"apiGroups": ["*"], **r} for r in rules])
                subjects = [{"kind": "User", "name": namespace}]
                await site.apply(f"{rbac}/v1", "RoleBinding", "limited", roleRef=role, subjects=subjects)
                connection = msgspec.structs.replace(connection, impersonation=[("Impersonate-User", namespace)])
            async with Client(connection, print) as user:
                while rules and not await is_authorized(user, namespace):
                    await asyncio.sleep(0.02)
                site.waiter = Waiter(user, f"stack={namespace}")
                try:
                    yield site
                finally:
                    await site.waiter.close()

    return open_
