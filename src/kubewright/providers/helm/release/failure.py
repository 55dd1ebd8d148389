"""After Helm has failed: saying why, and finishing an undo that the gate kept from deleting things."""

from typing import Any

from kubewright.cluster import managed_fields
from kubewright.contracts.steps import Operation, Step
from kubewright.contracts.view import ApplyIO
from kubewright.graph.errors import KubewrightError
from kubewright.graph.words import first_few
from kubewright.helm import records
from kubewright.providers.helm.release import health
from kubewright.providers.helm.release.gate import Gate
from kubewright.providers.helm.release.objects import HELM
from kubewright.providers.helm.release.plan import Upgrade
from kubewright.readiness.verdict import Ready
from kubewright.tools.tasks import gather_all


async def clean_up_failure(step: Step[Any], upgrade: Upgrade, gate: Gate, error: KubewrightError, io: ApplyIO) -> None:
    key, client = step.key, io.cluster(step.key).client
    revision = await records.latest(client, key.namespace, key.name)
    if revision and revision.status != "deployed":
        verdict = await health.verdict(io, key, revision)
        if not isinstance(verdict, Ready):  # Helm says little more than that its time ran out.
            error.message += f"\n{verdict.reason}"
    if upgrade.inputs.atomic or io.settings.rollback_on_failure:
        adoptions = (own.own for own in upgrade.object_steps if own.action == "adopt")
        await gather_all(_give_back(adoption, io) for adoption in adoptions)
    if gate.refused_deletes:
        io.warn(f"Helm was stopped from deleting what the plan keeps: {first_few(dict.fromkeys(gate.refused_deletes))}")
        if upgrade.inputs.atomic and upgrade.last is None:
            await records.retire(client, key.namespace, key.name)  # So that the next run is an install again.


async def _give_back(adoption: Operation, io: ApplyIO) -> None:
    """Restore an adopted object's values and field managers, as the plan found them."""
    key, old, cluster = adoption.key, adoption.live, io.cluster(adoption.key)
    api = cluster.served(key, adoption.api_version)
    assert old and api
    try:
        current = await cluster.client.get(api, key.namespace, key.name)
        if current is None or current["metadata"]["resourceVersion"] == old["metadata"]["resourceVersion"]:
            return
        metadata = old["metadata"] | {"resourceVersion": current["metadata"]["resourceVersion"]}
        restored = await cluster.client.update(api, old | {"metadata": metadata}, manager=HELM)
        await managed_fields.rewrite(cluster.client, api, restored, HELM, lambda _: metadata.get("managedFields", []))
    except KubewrightError as error:
        io.warn(f"{key} did not get its former values back: {error.message}")
