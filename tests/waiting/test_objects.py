import asyncio

import pytest
from support.clients import in_loop
from support.proxy import Answer, Proxy
from support.stacks import widgets

from kubewright.cluster.waiting import pod_judge
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import dig
from kubewright.readiness import custom
from kubewright.readiness.conditions import parse_wait_for

HELD = {"finalizers": ["example.com/hold"]}


@in_loop
async def test_services(open_site):
    async with open_site() as site:
        await site.ready(await site.service("headless", clusterIP="None"), needs_endpoints=True)
        outside = await site.apply("v1", "Service", "out", spec={"type": "ExternalName", "externalName": "a.invalid"})
        await site.ready(outside, needs_endpoints=True)
        await site.ready(await site.service("empty"))
        assert site.reasons == []
        waiting = asyncio.create_task(site.ready(await site.service(type="LoadBalancer"), needs_endpoints=True))
        await site.reported("no endpoints")
        await site.workload("Deployment")
        assert (await waiting)[0]["status"]["loadBalancer"]["ingress"]


@pytest.mark.parametrize("rules", [None, [{"resources": ["persistentvolumeclaims", "events"], "verbs": ["*"]}]])
@in_loop
async def test_only_a_claim_that_awaits_a_consumer_passes_unbound(open_site, rules):
    async with open_site(rules=rules) as site:
        assert (await site.ready(await site.claim()))[1] == "it binds when a Pod first uses it"
        with pytest.raises(KubewrightError, match="timed out"):
            await site.ready(await site.claim("other", storageClassName="absent"), timeout=0.3)


@in_loop
async def test_a_custom_resource_from_its_definition_to_its_end(open_site):
    async with open_site() as site:
        group = f"{site.namespace}.example.com"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        version = {"name": "v1", "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
        names = {"kind": "Widget", "plural": "widgets"}
        spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
        definition = await site.apply(
            "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}", spec=spec
        )
        await site.ready(definition)
        while not (api := (await site.client.discover(refresh=True)).preferred(group, "Widget")):
            await asyncio.sleep(0.05)
        widget = await site.apply(f"{group}/v1", "Widget", "a", spec={"size": 1})
        assert await site.ready(widget, changed=True) == (widget, None)

        async def report(type_, generation):
            entry = {"type": type_, "status": "True", "reason": "Because", "observedGeneration": generation}
            await site.patch(widget, {"status": {"conditions": [entry]}}, subresource="status")

        waiting = asyncio.create_task(site.ready(widget, wait_for=parse_wait_for("condition=Ready")))
        await site.reported("no condition Ready")
        await report("Ready", 1)
        await waiting
        waiting = asyncio.create_task(site.ready(await site.apply(f"{group}/v1", "Widget", "a", spec={"size": 2})))
        await site.reported("has not seen")
        await report("Stalled", 2)
        with pytest.raises(KubewrightError, match="Stalled is True: Because"):
            await waiting
        await site.gone(await site.delete(definition))
        await site.waiter.gone(api, widget, timeout=60, report=print)


async def reporting_widgets(site):
    """Install a CRD with a Ready column, and return a function that applies a widget of it."""
    definition, widget = widgets()
    column = {"name": "Ready", "type": "string", "jsonPath": '.status.conditions[?(@.type=="Ready")].status'}
    definition["spec"]["versions"][0]["additionalPrinterColumns"] = [column]
    name = definition.pop("metadata")["name"]
    live = await site.apply(definition["apiVersion"], definition["kind"], name, spec=definition["spec"])
    await site.ready(live)
    while not (await site.client.discover(refresh=True)).preferred(definition["spec"]["group"], "Widget"):
        await asyncio.sleep(0.05)
    return lambda **spec: site.apply(widget("a")["apiVersion"], "Widget", "a", spec=spec)


@in_loop
async def test_silence_is_not_confirmed_and_is_counted_from_the_last_rollout(open_site, monkeypatch):
    monkeypatch.setattr(custom, "FIRST_STATUS_SECONDS", 0.2)
    async with open_site() as site:
        apply_widget = await reporting_widgets(site)
        widget = await apply_widget(size=1)
        site.reasons.clear()
        assert (await site.ready(widget))[1] == "not confirmed: no controller has reported on it"
        assert site.reasons == []

        operator = asyncio.create_task(site.ready(await site.workload("Deployment", does={"start-delay": "600"})))
        await site.reported("replicas")
        waiting = asyncio.create_task(site.ready(widget, changed=True))
        await site.reported("no controller")
        await asyncio.sleep(0.8)
        await site.patch(
            widget, {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, subresource="status"
        )
        assert (await waiting)[1] is None
        await site.workload("Deployment")
        await operator

        _, note = await site.ready(await apply_widget(size=2), changed=True)
        assert note == "not confirmed: its status dates from before this change"


@in_loop
async def test_a_service_is_explained_by_its_pods(open_site, monkeypatch):
    monkeypatch.setattr(pod_judge, "EVENTS_AFTER_SECONDS", 0)
    async with open_site() as site:
        await site.workload("Deployment", does={"fail": "unready", "log": "warming up"})
        waiting = asyncio.create_task(site.ready(service := await site.service(), needs_endpoints=True))
        await site.reported("container app is not ready: Readiness probe failed")
        waiting.cancel()
        with pytest.raises(KubewrightError, match=r"; Pod web-.*statuscode: 503(.|\n)*\n  warming up"):
            await site.ready(service, timeout=0.2, needs_endpoints=True)


@pytest.mark.parametrize("labelled", [True, False])
@in_loop
async def test_until_a_value_appears_or_the_object_goes(open_site, labelled):
    async with open_site() as site:
        live = await site.apply("v1", "ConfigMap", "a", labelled=labelled)
        api = await site.api(live)

        def until(key):
            options = {"what": key, "timeout": 60, "report": site.reasons.append}
            return asyncio.create_task(site.waiter.until(api, live, lambda obj: dig(obj, "data", key), **options))

        first, second = until("x"), until("y")
        await site.reported("waiting for y")
        await site.patch(live, {"data": {"x": "1"}})
        assert (await first)["data"] == {"x": "1"}
        await site.delete(live)
        await site.apply("v1", "ConfigMap", "a", labelled=labelled, data={"y": "another object's"})
        with pytest.raises(KubewrightError, match="deleted during the wait for y"):
            await second


@in_loop
async def test_a_stalled_deletion_names_its_finalizer_and_a_lost_label_is_not_gone(open_site):
    async with open_site() as site:
        live = await site.delete(await site.apply("v1", "ConfigMap", "a", metadata=HELD))
        waiting = asyncio.create_task(site.gone(live))
        await site.reported("example.com/hold")
        await site.patch(live, {"metadata": {"labels": None}})
        with pytest.raises(KubewrightError, match=r"held by the finalizer example\.com/hold"):
            await site.gone(live, timeout=0.5)
        assert not waiting.done()
        await site.patch(live, {"metadata": {"finalizers": None}})
        await waiting


@in_loop
async def test_a_stalled_namespace_says_what_remains(open_site):
    async with open_site() as site:
        held = await site.apply("v1", "ConfigMap", "a", metadata=HELD)
        waiting = asyncio.create_task(site.gone(await site.delete(await site.apply("v1", "Namespace", site.namespace))))
        await site.reported("example.com/hold in 1 resource")
        waiting.cancel()
        await site.patch(held, {"metadata": {"finalizers": None}})


@in_loop
async def test_a_failed_read_is_not_gone(open_site, kubeconfig):
    with Proxy(kubeconfig) as proxy:
        async with open_site(through=proxy.kubeconfig) as site:
            live = await site.delete(await site.apply("v1", "ConfigMap", "a", metadata=HELD))
            proxy.inject(Answer(404, body=b"no such route"), path="/configmaps", times=None)
            with pytest.raises(KubewrightError, match="timed out"):
                await site.gone(live, timeout=0.7)
            await site.patch(live, {"metadata": {"finalizers": None}})
