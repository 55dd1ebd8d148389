import asyncio

import pytest
from support.clients import in_loop
from support.proxy import Answer, Proxy

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import dig


async def await_data(site, objects):
    """Starts a wait for each ConfigMap, and returns once all have reported."""
    api, reports = await site.api(objects[0]), []
    options = {"what": "data", "timeout": 60, "report": reports.append}
    waits = asyncio.gather(*(site.waiter.until(api, obj, lambda o: dig(o, "data"), **options) for obj in objects))
    while len(reports) < len(objects) and not waits.done():
        await asyncio.sleep(0.02)
    return waits


@in_loop
async def test_what_is_ready_costs_one_watch_of_pods_and_one_of_endpoints(open_site, kubeconfig):
    async with open_site() as site:
        deployment, _ = await site.ready(await site.workload("Deployment"))
        services = [await site.service(f"s{number}") for number in range(10)]
        await asyncio.gather(*(site.ready(service, needs_endpoints=True) for service in services))
    with Proxy(kubeconfig) as proxy:
        async with open_site(through=proxy.kubeconfig) as site:
            await asyncio.gather(*(site.ready(deployment) for _ in range(10)))
            await asyncio.gather(*(site.ready(service, needs_endpoints=True) for service in services))
            assert site.reasons == []
        listed = [seen.path.rpartition("/")[2] for seen in proxy.requests if "watch" not in seen.query]
        assert listed == ["pods", "endpointslices"]
        assert len(proxy.requests) <= 4


@pytest.mark.parametrize(("labelled", "watches"), [(True, 1), (False, 9)])
@in_loop
async def test_waits_share_watches_and_survive_their_loss(open_site, kubeconfig, labelled, watches):
    with Proxy(kubeconfig) as proxy:
        async with open_site(through=proxy.kubeconfig) as site:
            objects = await asyncio.gather(
                *(site.apply("v1", "ConfigMap", f"c{n}", labelled=labelled) for n in range(40))
            )
            waits = await await_data(site, objects)
            assert sum("watch" not in seen.query for seen in proxy.requests) == watches
            proxy.cut()
            await asyncio.gather(*(site.patch(obj, {"data": {"a": "b"}}) for obj in objects))
            await waits
        assert all(seen.path.endswith("/configmaps") for seen in proxy.requests)


@in_loop
async def test_many_namespaces_share_a_cluster_wide_watch(open_site, kubeconfig):
    with Proxy(kubeconfig) as proxy:
        async with open_site(through=proxy.kubeconfig) as site:
            names = [f"{site.namespace}-{number}" for number in range(5)]
            namespaces = [await site.apply("v1", "Namespace", name) for name in names]
            objects = [await site.apply("v1", "ConfigMap", "a", metadata={"namespace": name}) for name in names]
            waits = await await_data(site, objects)
            await asyncio.gather(waits, *(site.patch(obj, {"data": {"a": "b"}}) for obj in objects))
            await asyncio.gather(*map(site.delete, namespaces))
        paths = {seen.path for seen in proxy.requests}
        assert paths == {"/api/v1/configmaps", *(f"/api/v1/namespaces/{name}/configmaps" for name in names[:2])}


@in_loop
async def test_a_feed_that_lags_a_write_is_not_believed(open_site):
    async with open_site() as site:
        live, _ = await site.ready(await site.workload("Deployment"))
        ahead = {"generation": 2, "resourceVersion": str(int(live["metadata"]["resourceVersion"]) + 10**9)}
        with pytest.raises(KubewrightError, match="has not seen this change"):
            await site.ready(live | {"metadata": live["metadata"] | ahead}, timeout=0.2)


@pytest.mark.parametrize("verbs", [["get", "list", "watch"], ["get", "list"], ["get"]])
@in_loop
async def test_few_rights_give_the_same_result(open_site, verbs):
    async with open_site(rules=[{"resources": ["deployments", "services", "jobs"], "verbs": verbs}]) as site:
        live, _ = await site.ready(await site.workload("Deployment"))
        assert live["status"]["availableReplicas"] == 1
        assert "not checked" in (await site.ready(await site.service(), needs_endpoints=True))[1]
        with pytest.raises(KubewrightError, match="BackoffLimitExceeded"):
            await site.ready(await site.workload("Job", does={"fail": "exit"}))
        await site.delete(live)
        await site.gone(live)


@in_loop
async def test_a_broken_watch_gives_way_to_lists(open_site, kubeconfig):
    with Proxy(kubeconfig) as proxy:
        proxy.inject(Answer(200, body=b"<html>\n"), when=lambda seen: "watch" in seen.query, times=None)
        async with open_site(through=proxy.kubeconfig) as site:
            waiting = asyncio.create_task(site.ready(await site.service(), needs_endpoints=True))
            await site.reported("no endpoints")
            await site.workload("Deployment")
            assert (await waiting)[1] is None
