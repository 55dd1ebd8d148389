import asyncio
import time
from contextlib import aclosing

import msgspec
import pytest
from support.clients import config_map, connect, in_loop
from support.proxy import Answer

from kubewright.graph.errors import KubewrightError
from kubewright.kube import apis, reader
from kubewright.kube.apis import CONFIG_MAPS, NAMESPACES
from kubewright.kube.client import Listing
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError


def names(listing):
    return [item["metadata"]["name"] for item in listing.items]


def is_watch(seen):
    return "watch" in seen.query


@in_loop
async def test_apply_conflict_and_force(kubeconfig, namespace):
    async with connect(kubeconfig) as client:
        first = config_map(namespace, text="😀 \x85 \x7f")
        assert (await client.apply(CONFIG_MAPS, first, manager="one", dry_run=True))["data"] == first["data"]
        assert await client.get(CONFIG_MAPS, namespace, "a") is None
        await client.apply(CONFIG_MAPS, first, manager="one")
        with pytest.raises(ApiError) as caught:
            await client.apply(CONFIG_MAPS, config_map(namespace, text="b"), manager="two")
        assert [(cause.reason, cause.field) for cause in caught.value.causes] == [
            ("FieldManagerConflict", ".data.text")
        ]
        forced = await client.apply(CONFIG_MAPS, config_map(namespace, text="b"), manager="two", force=True)
        assert forced["data"] == {"text": "b"}
        with pytest.raises(ApiError, match="unknown field"):
            await client.create(CONFIG_MAPS, config_map(namespace, "b") | {"dta": {}}, manager="one")


@in_loop
async def test_delete_touches_only_the_object_meant(kubeconfig, namespace):
    async with connect(kubeconfig) as client:
        uid = (await client.create(CONFIG_MAPS, config_map(namespace), manager="m"))["metadata"]["uid"]
        assert await client.delete(CONFIG_MAPS, namespace, "a", uid="an-earlier-one") is None
        await client.delete(CONFIG_MAPS, namespace, "a", uid=uid, dry_run=True)
        with pytest.raises(ApiError, match="ResourceVersion"):
            await client.delete(CONFIG_MAPS, namespace, "a", uid=uid, resource_version="1")
        await client.patch(CONFIG_MAPS, namespace, "a", {"metadata": {"finalizers": ["x.io/hold"]}}, manager="m")
        assert (await client.delete(CONFIG_MAPS, namespace, "a", uid=uid))["metadata"]["deletionTimestamp"]
        await client.patch(CONFIG_MAPS, namespace, "a", [{"op": "remove", "path": "/metadata/finalizers"}], manager="m")
        assert await client.delete(CONFIG_MAPS, namespace, "a", uid=uid) is None


@in_loop
async def test_names_stay_names(kubeconfig, namespace):
    async with connect(kubeconfig) as client:
        roles = (await client.discover()).preferred("rbac.authorization.k8s.io", "Role")
        name = "a b?c#d:é"
        role = {"apiVersion": roles.api_version, "kind": "Role", "metadata": {"name": name, "namespace": namespace}}
        await client.apply(roles, role, manager="a&force=true")
        assert (await client.get(roles, namespace, name))["metadata"]["name"] == name
        for bad in ("..", "", "a/status", "%2e%2e"):
            with pytest.raises(KubewrightError, match="not a valid name"):
                await client.get(roles, namespace, bad)


@in_loop
async def test_only_a_true_404_means_gone(proxy, namespace):
    async with connect(proxy.kubeconfig) as client:
        assert await client.get(CONFIG_MAPS, "no-such-namespace", "a") is None
        proxy.inject(Answer(404, body=b"<html>no route</html>"), path="configmaps", times=2)
        for api in (CONFIG_MAPS, Api("no.such", "v1", "X", "xs", True, ()), Api("apps", "v1", "X", "xs", True, ())):
            with pytest.raises(ApiError):
                await client.get(api, namespace, "a")
            with pytest.raises(ApiError):
                await client.delete(api, namespace, "a", uid="u")
        proxy.inject(Answer(200, body=b"<html>Log in</html>"), times=None)
        for call in (client.discover, lambda: client.list(CONFIG_MAPS, namespace)):
            with pytest.raises(KubewrightError, match="login page"):
                await call()


@in_loop
async def test_paging_starts_again_when_its_token_expires(proxy, namespace, monkeypatch):
    monkeypatch.setattr(reader, "PAGE_SIZE", 2)
    async with connect(proxy.kubeconfig) as client:
        for name in "abcde":
            await client.create(CONFIG_MAPS, config_map(namespace, name, k="v"), manager="m")
        proxy.inject(Answer(410, reason="Expired"), when=lambda seen: "continue" in seen.query, nth=2)
        listing = await client.list(
            CONFIG_MAPS, namespace, fields="metadata.name!=kube-root-ca.crt", metadata_only=True
        )
    assert names(listing) == list("abcde")
    assert {(item["apiVersion"], item["kind"], "data" in item) for item in listing.items} == {
        ("v1", "ConfigMap", False)
    }


@in_loop
async def test_a_watch_resumes_and_relists(proxy, kubeconfig, namespace):
    async with connect(proxy.kubeconfig) as client, connect(kubeconfig) as direct:

        async def add(name):
            await direct.create(CONFIG_MAPS, config_map(namespace, name, big="x" * 200_000), manager="m")

        async with aclosing(client.watch(CONFIG_MAPS, namespace, fields="metadata.name!=kube-root-ca.crt")) as watch:
            assert names(await anext(watch)) == []
            for name in "ab":
                await add(name)
                event = await anext(watch)
                assert (event.type, event.object["metadata"]["name"]) == ("ADDED", name)
                proxy.cut()
            expired = msgspec.json.encode({"type": "ERROR", "object": {"kind": "Status", "code": 410}}) + b"\n"
            proxy.inject(Answer(200, body=expired), when=is_watch)
            proxy.inject(Answer(410), when=is_watch)
            await add("c")
            for _ in range(2):
                assert isinstance(listing := await anext(watch), Listing)
                assert names(listing) == list("abc")


@in_loop
async def test_watches_do_not_use_up_the_requests_in_flight(kubeconfig, namespace):
    async with connect(kubeconfig) as client:
        watches = [client.watch(CONFIG_MAPS, namespace, fields="metadata.name=a") for _ in range(40)]
        await asyncio.gather(*map(anext, watches))
        events = asyncio.gather(*map(anext, watches))
        await asyncio.sleep(0.2)
        await client.create(CONFIG_MAPS, config_map(namespace), manager="m")
        assert {event.type for event in await events} == {"ADDED"}


@in_loop
async def test_a_cancellation_is_not_lost_to_an_answer_that_came_with_it(kubeconfig):
    async with connect(kubeconfig) as client:
        await client.get_json("/version")
        for turns in range(1, 6):
            request = asyncio.create_task(client.get_json("/version"))
            for _ in range(turns):
                await asyncio.sleep(0)
                time.sleep(0.03)
            if request.cancel():
                with pytest.raises(asyncio.CancelledError):
                    await request


@in_loop
async def test_a_warning_is_shown_once(proxy):
    shown = []
    proxy.inject(Answer(200, headers={"Warning": r'299 - "use \"v1\" now", 299 - "soon"'}), times=2)
    proxy.inject(Answer(200, headers={"Warning": '299 - "é"'.encode().decode("latin-1")}))
    async with connect(proxy.kubeconfig, shown.append) as client:
        for _ in range(3):
            await client.get_json("/version")
    assert shown == ['use "v1" now', "soon", "é"]


@in_loop
async def test_discovery_is_shared_and_agrees_with_the_constants(proxy):
    async with connect(proxy.kubeconfig) as client:
        found, *_ = await asyncio.gather(*(client.discover() for _ in range(5)))
        assert len(proxy.requests) == 2
        assert await client.discover(refresh=True) is not found
    for api in (value for value in vars(apis).values() if isinstance(value, Api)):
        served = found.find(api.api_version, api.kind)
        assert (served.plural, served.namespaced) == (api.plural, api.namespaced)
        assert set(api.verbs) <= set(served.verbs)
    assert [api.version for api in found.versions("autoscaling", "HorizontalPodAutoscaler")] == ["v2", "v1"]


@in_loop
async def test_an_older_server_is_asked_group_by_group(proxy):
    async with connect(proxy.kubeconfig) as client:
        aggregated = await client.discover()
        proxy.inject(Answer(503, "no backend"), path="/apis/batch/v1")
        proxy.inject(lambda seen: seen.headers.update(accept="application/json"), times=None)
        legacy = await client.discover(refresh=True)
    assert legacy.broken["batch/v1"] == "no backend"
    for group in ("", "apps", "autoscaling"):
        assert {api for api in legacy.apis if api.group == group} == {a for a in aggregated.apis if a.group == group}
    assert legacy.preferred("autoscaling", "HorizontalPodAutoscaler").version == "v2"
    assert legacy.find("v1", "Namespace").plural == NAMESPACES.plural
