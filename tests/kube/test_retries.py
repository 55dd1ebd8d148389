import asyncio
import json

import pytest
from support.clients import config_map, connect, in_loop
from support.proxy import DROP, LOSE_REPLY, Answer

from kubewright.graph.errors import KubewrightError
from kubewright.kube.apis import CONFIG_MAPS
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError, Unreachable
from kubewright.kube.limiter import MAX_IN_FLIGHT, Limiter


def quota_conflict(resource):
    status = {"kind": "Status", "reason": "Conflict", "details": {"kind": resource, "name": "q"}}
    return Answer(409, body=json.dumps(status).encode())


@in_loop
async def test_passing_failures_are_outlasted(proxy, namespace, pauses):
    for fault in (Answer(429, retry_after=7), DROP, Answer(500), Answer(502, body=b"Bad Gateway"), LOSE_REPLY):
        proxy.inject(fault, method="PATCH")
    async with connect(proxy.kubeconfig) as client:
        await client.get_json("/version")
        assert await client.apply(CONFIG_MAPS, config_map(namespace), manager="m")
    assert len(pauses) == 5 and pauses[0] >= 7


@pytest.mark.parametrize(
    ("fault", "dry_run", "seconds"),
    [
        (Answer(500, 'Internal error occurred: failed calling webhook "a.b"'), False, 120),
        (Answer(500, 'Internal error occurred: failed calling webhook "a.b"'), True, 2),
        (Answer(500, 'admission webhook "a.b" denied the request: no'), False, 0),
        (Answer(503), False, 30),
        (DROP, False, 60),
        (Answer(403), False, 0),
        (Answer(403, 'configmaps "a" is forbidden: status unknown for quota: q, resources: configmaps'), False, 5),
        (Answer(403, 'configmaps "a" is forbidden: exceeded quota: q'), False, 0),
        (quota_conflict("resourcequotas"), False, 60),
        (quota_conflict("clusterresourcequotas"), False, 60),
    ],
)
@in_loop
async def test_patience_is_bounded(proxy, pauses, fault, dry_run, seconds):
    proxy.inject(fault, method="PATCH", times=None)
    async with connect(proxy.kubeconfig) as client:
        await client.get_json("/version")
        with pytest.raises((ApiError, Unreachable)):
            await client.apply(CONFIG_MAPS, config_map("default"), manager="m", dry_run=dry_run)
    assert seconds <= sum(pauses) < seconds + 2.5


@in_loop
async def test_a_stale_write_to_a_quota_itself_is_not_retried(kubeconfig, namespace, pauses):
    quotas = Api("", "v1", "ResourceQuota", "resourcequotas", True, ())
    async with connect(kubeconfig) as client:
        await client.create(quotas, {"metadata": {"name": "q", "namespace": namespace}}, manager="m")
        for subresource in ("", "status"):
            with pytest.raises(ApiError, match="cannot be fulfilled on resourcequotas"):
                stale = {"metadata": {"resourceVersion": "1"}}
                await client.patch(quotas, namespace, "q", stale, manager="m", subresource=subresource)
    assert pauses == []


@in_loop
async def test_a_typo_is_not_retried_though_the_server_says_500(proxy, namespace):
    async with connect(proxy.kubeconfig) as client:
        with pytest.raises(ApiError, match="dta") as caught:
            await client.apply(CONFIG_MAPS, config_map(namespace) | {"dta": {}}, manager="m")
    assert (caught.value.status, len(proxy.requests)) == (500, 1)


@in_loop
async def test_writes_whose_replies_were_lost_are_recognised(proxy, namespace):
    for method in ("POST", "PUT", "DELETE"):
        proxy.inject(LOSE_REPLY, method=method)
    async with connect(proxy.kubeconfig) as client:
        created = await client.create(CONFIG_MAPS, config_map(namespace, k="1"), manager="m")
        updated = await client.update(CONFIG_MAPS, created | {"data": {"k": "2"}}, manager="m")
        assert updated["data"] == {"k": "2"}
        assert await client.delete(CONFIG_MAPS, namespace, "a", uid=updated["metadata"]["uid"]) is None
    assert len(proxy.writes) == 6


@in_loop
async def test_anothers_write_is_not_taken_for_ours(proxy, namespace):
    async with connect(proxy.kubeconfig) as client:
        theirs = await client.create(CONFIG_MAPS, config_map(namespace, k="1"), manager="them")
        proxy.inject(DROP, method="POST")
        with pytest.raises(ApiError, match="already exists"):
            await client.create(CONFIG_MAPS, config_map(namespace, k="1"), manager="us")
        await client.patch(CONFIG_MAPS, namespace, "a", {"data": {"other": "x"}}, manager="us")
        for data in ({"k": "2"}, {"k": "1"}):
            proxy.inject(DROP, method="PUT")
            with pytest.raises(ApiError, match="has been modified"):
                await client.update(CONFIG_MAPS, theirs | {"data": data}, manager="us")


@in_loop
async def test_what_would_happen_twice_is_sent_once(proxy, namespace):
    nameless = config_map(namespace) | {"metadata": {"generateName": "a-", "namespace": namespace}}
    async with connect(proxy.kubeconfig) as client:
        proxy.inject(LOSE_REPLY, times=None)
        with pytest.raises(Unreachable):
            await client.create(CONFIG_MAPS, nameless, manager="m")
        with pytest.raises(Unreachable):
            await client.patch(CONFIG_MAPS, namespace, "a", [{"op": "add", "path": "/x/-", "value": 1}], manager="m")
    assert len(proxy.requests) == 2


@in_loop
async def test_the_hook_stops_each_attempt_at_a_real_write(proxy, namespace):
    def hook():
        if proxy.writes:
            raise KubewrightError("lost the lock")

    proxy.inject(Answer(503), when=lambda seen: seen.writes)
    async with connect(proxy.kubeconfig) as client:
        client.before_write = hook
        with pytest.raises(KubewrightError, match="lost the lock"):
            await client.apply(CONFIG_MAPS, config_map(namespace), manager="m")
        assert await client.apply(CONFIG_MAPS, config_map(namespace), manager="m", dry_run=True)
        assert await client.get(CONFIG_MAPS, namespace, "a") is None
        assert await client.urgent().apply(CONFIG_MAPS, config_map(namespace), manager="m")


@in_loop
async def test_the_limit_halves_once_for_a_burst_of_refusals_and_grows_back():
    limiter = Limiter()

    async def fill():
        waiting = [asyncio.create_task(limiter.acquire()) for _ in range(100)]
        await asyncio.sleep(0)
        return [task.result() for task in waiting if not task.cancel()]

    tickets = await fill()
    assert len(tickets) == MAX_IN_FLIGHT
    for ticket in tickets:
        limiter.release(ticket, throttled=True)
    sizes = []
    for _ in range(MAX_IN_FLIGHT):
        sizes.append(len(tickets := await fill()))
        for ticket in tickets:
            limiter.release(ticket, throttled=False)
    assert (sizes[0], sizes[-1]) == (MAX_IN_FLIGHT // 2, MAX_IN_FLIGHT)
