"""Whether a release's objects are ready."""

from collections.abc import Iterable
from typing import Any

from kubewright.contracts.steps import Step
from kubewright.contracts.view import ApplyIO, PlanView
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.kinds import JOB
from kubewright.graph.values import Manifest
from kubewright.graph.words import first_few
from kubewright.helm.records import Revision
from kubewright.kube.discovery import Api
from kubewright.providers.helm.release.objects import ReleaseObjects
from kubewright.providers.object.live import is_changed
from kubewright.readiness.verdict import Broken, Pending, Ready, Unconfirmed, Verdict
from kubewright.tools.tasks import gather_all


async def _awaited(view: PlanView, release: Key, revision: Revision) -> list[tuple[Key, Api, Manifest]]:
    """As in Helm, Jobs do not count."""
    objects, cluster = ReleaseObjects(view, release), view.cluster(release)
    found = await objects.read(objects.keyed(revision.objects()))
    served = ((key, cluster.served(key, live["apiVersion"]), live) for key, live in found.items())
    return [(key, api, live) for key, api, live in served if api and key.group_kind != JOB]


async def verdict(view: PlanView, release: Key, revision: Revision) -> Verdict:
    awaited, waiter = await _awaited(view, release, revision), view.cluster(release).waiter
    verdicts = await gather_all(waiter.check(api, live) for _, api, live in awaited)
    keys = [key for key, _, _ in awaited]
    reasons = [
        f"{key}: {found.reason}" for key, found in zip(keys, verdicts, strict=True) if not isinstance(found, Ready)
    ]
    if any(isinstance(found, Broken) for found in verdicts):
        return Broken(first_few(reasons))
    if reasons:
        return Pending(first_few(reasons))
    note = _unconfirmed(zip(keys, verdicts, strict=True))
    return Unconfirmed(note) if note else Ready()


async def await_ready(io: ApplyIO, step: Step[Any], revision: Revision, timeout: float) -> str | None:
    """Hold the objects to a Chart's rules, since Helm's own wait passes a crash loop. Return what is unconfirmed."""
    waiter, report = io.cluster(step.key).waiter, io.reporter(step.key)
    writes = {operation.key: operation for operation in step.operations if operation.writes}

    async def wait(key: Key, api: Api, live: Manifest) -> tuple[Key, Verdict]:
        changed = key in writes and is_changed(writes[key], live, io)
        try:
            _, found = await waiter.ready(
                api, live, timeout=timeout, report=lambda reason: report(f"{key}: {reason}"), changed=changed
            )
        except KubewrightError as error:
            raise KubewrightError(f"{key}: {error.message}", remedy=error.remedy) from None
        return key, found

    return _unconfirmed(await gather_all(wait(*awaited) for awaited in await _awaited(io, step.key, revision)))


def _unconfirmed(verdicts: Iterable[tuple[Key, Verdict]]) -> str | None:
    notes = [f"{key}: {found.note}" for key, found in verdicts if isinstance(found, Unconfirmed)]
    return first_few(notes) if notes else None
