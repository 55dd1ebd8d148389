import asyncio

import pytest
from support.clients import in_loop

from kubewright.cluster.waiting import judge
from kubewright.graph.errors import KubewrightError
from kubewright.readiness.verdict import Broken, Ready


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
@in_loop
async def test_a_bad_image_fails_at_once_and_again_until_it_is_mended(open_site, kind):
    async with open_site() as site:
        spec = {"podManagementPolicy": "Parallel"} if kind == "StatefulSet" else {}
        live = await site.workload(kind, image="Not An/Image", **spec)
        for _ in range(2):
            with pytest.raises(KubewrightError, match=r"^Pod web-\S+: container app .*InvalidImageName") as failure:
                await site.ready(live)
            live = await site.get(live)
        assert "\nEvents:\n  Pod web-" in failure.value.message
        assert isinstance(await site.waiter.check(await site.api(live), live), Broken)
        mended, _ = await site.ready(await site.workload(kind, **spec))
        assert mended["status"]["observedGeneration"] == 2
        assert await site.waiter.check(await site.api(live), mended) == Ready()


@in_loop
async def test_a_missing_image_fails_but_not_the_rollout_that_recreates_it(open_site):
    async with open_site() as site:
        recreate = {"type": "Recreate"}
        with pytest.raises(KubewrightError, match=r"^Pod .*cannot get its image.*not found"):
            await site.ready(await site.workload("Deployment", image="app:missing", strategy=recreate))
        await site.ready(await site.workload("Deployment", strategy=recreate))


@in_loop
async def test_a_crash_loop_is_reported_and_waits_for_the_timeout(open_site):
    async with open_site() as site:
        live = await site.workload("Deployment", replicas=2, does={"fail": "crash", "log": "no database"})
        waiting = asyncio.create_task(site.ready(live, changed=True))
        await site.reported("keeps crashing")
        assert not waiting.done()
        waiting.cancel()
        with pytest.raises(KubewrightError, match=r"^timed out after 0.5s") as failure:
            await site.ready(await site.get(live), timeout=0.5)
        for words in ("exited with code 1", "BackOff: Back-off", "\n  no database"):
            assert words in failure.value.message
        assert failure.value.remedy is None


@in_loop
async def test_refused_pods_are_explained_and_an_old_deadline_is_confirmed(open_site, monkeypatch):
    monkeypatch.setattr(judge, "CONFIRM_SECONDS", 0.3)
    async with open_site() as site:
        strict = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
        await site.apply("v1", "Namespace", site.namespace, metadata=strict)
        live = await site.workload("Deployment", progressDeadlineSeconds=1)
        with pytest.raises(KubewrightError, match=r"progress deadline(.|\n)*ReplicaSet web-\w+: FailedCreate"):
            await site.ready(live)
        site.reasons.clear()
        with pytest.raises(KubewrightError, match=r"^the rollout exceeded"):
            await site.ready(await site.get(live))
        assert "an earlier rollout" in site.reasons[0]
        await site.apply("v1", "Namespace", site.namespace)
        await site.ready(await site.workload("Deployment", image="app:2"))


@in_loop
async def test_a_stuck_stateful_set_names_the_remedy_that_frees_it(open_site, kubectl):
    async with open_site() as site:
        await site.ready(await site.workload("StatefulSet", "db", replicas=2))
        with pytest.raises(KubewrightError, match="Pod db-1"):
            await site.ready(await site.workload("StatefulSet", "db", replicas=2, image="Not An/Image"))
        waiting = asyncio.create_task(site.ready(await site.workload("StatefulSet", "db", replicas=2, image="app:2")))
        await site.reported("stuck on Pod db-1")
        program, *arguments = site.reasons[-1].split("`")[1].split()
        assert program == "kubectl"
        kubectl(*arguments, "--wait=false")
        assert (await waiting)[0]["status"]["updatedReplicas"] == 2


@in_loop
async def test_a_partitioned_rollout_ends_as_ready(open_site):
    async with open_site() as site:
        await site.ready(await site.workload("StatefulSet", "db", replicas=3))
        held = {"replicas": 3, "updateStrategy": {"rollingUpdate": {"partition": 2}}}
        _, note = await site.ready(await site.workload("StatefulSet", "db", does={"start-delay": "2"}, **held))
        assert note == "its partition keeps 2 of 3 Pods on the old revision"
        assert any("db-0..1 old, db-2 starting" in reason for reason in site.reasons)


@in_loop
async def test_a_failed_job_shows_its_output(open_site):
    async with open_site() as site:
        with pytest.raises(KubewrightError, match=r"BackoffLimitExceeded(.|\n)*\n  no such table"):
            await site.ready(await site.workload("Job", does={"fail": "exit", "log": "no such table"}))


@pytest.mark.parametrize("missed", [False, True])
@in_loop
async def test_a_collected_job_keeps_its_result(open_site, missed):
    async with open_site() as site:
        good = await site.workload("Job", "good", ttlSecondsAfterFinished=0)
        bad = await site.workload("Job", "bad", ttlSecondsAfterFinished=0, does={"fail": "exit"})
        while missed and (await site.get(good) or await site.get(bad)):
            await asyncio.sleep(0.1)
        passed, failed = await asyncio.gather(site.ready(good), site.ready(bad), return_exceptions=True)
        assert passed[1] is None
        assert "the Job failed: BackoffLimitExceeded" in failed.message


@in_loop
async def test_a_job_that_someone_deletes_has_not_succeeded(open_site, monkeypatch):
    monkeypatch.setattr(judge, "CONFIRM_SECONDS", 0.1)
    async with open_site() as site:
        live = await site.workload("Job", ttlSecondsAfterFinished=0, does={"start-delay": "600"})
        await site.delete(live)
        with pytest.raises(KubewrightError, match="the Job was removed"):
            await site.ready(live)
