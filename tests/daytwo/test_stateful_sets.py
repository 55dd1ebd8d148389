from decimal import Decimal

import pytest
from support.samples import claim_template, database, workload
from support.waiting import eventually

from kubewright.graph import statefulsets


def uids(site, kinds="pods,persistentvolumeclaims"):
    return {item["metadata"]["name"]: item["metadata"]["uid"] for item in site.get(kinds)["items"]}


def sizes(site):
    return [statefulsets.requested_storage(claim) for claim in site.get("persistentvolumeclaims")["items"]]


@pytest.mark.parametrize(
    ("text", "number"),
    [("1Gi", 2**30), ("1.5Gi", 1536 * 2**20), ("2G", 2e9), ("1e3", 1000), ("1E", 10**18), (512, 512), ("500m", 0.5)],
)
def test_sizes(text, number):
    assert statefulsets.requested_bytes(claim_template("data", text)) == Decimal(number)


def test_claims_grow_under_running_pods_and_a_partitioned_rollout_ends(site):
    policy = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete", "whenScaled": "Delete"}}
    site.declare(database(claim_template("data", "1Gi"), replicas=3, **policy))
    site.up()
    before, grown = uids(site), claim_template("data", "2Gi")
    site.declare(database(grown, replicas=3, **policy))
    replacement, *growths = site.changes()
    assert [field["after"] for change in (replacement, *growths) for field in change["diff"]] == ["2Gi"] * 4
    assert replacement["notes"][0] == "spec.volumeClaimTemplates cannot be changed" and len(replacement["notes"]) == 2
    site.up()
    assert uids(site) == before and len(before) == 6
    assert sizes(site) == ["2Gi"] * 3
    assert site.changes() == []

    site.declare(database(claim_template("data", "1Gi"), replicas=3, **policy))
    assert "cannot shrink from 2Gi to 1Gi" in site.kw("plan", code=1).stderr

    site.declare(database(grown, replicas=2, **policy))
    assert "data-db-2" in site.up(code=1).stderr

    partition = {"updateStrategy": {"rollingUpdate": {"partition": 2}}}
    site.declare(database(grown, replicas=3, image="nginx:2", **policy, **partition))
    site.up()
    assert [name for name, uid in uids(site).items() if before[name] != uid] == ["db-2"]


def test_growth_is_refused_where_the_class_forbids_it(site, kubectl):
    fixed = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": site.namespace}}
    fixed["provisioner"] = "sandbox.kubewright.dev/volumes"
    site.declare(fixed, database(claim_template("data", "1Gi", storageClassName=site.namespace)))
    site.up()
    site.declare(fixed, database(claim_template("data", "2Gi", storageClassName=site.namespace)))
    assert "allowVolumeExpansion" in site.kw("plan", code=1).stderr
    kubectl("delete", "storageclass", site.namespace)


def test_a_killed_replacement_resumes_with_what_others_had_set(site):
    site.declare(database(claim_template("data", "1Gi")))
    site.up()
    restarted = '{"spec": {"replicas": 2, "template": {"metadata": {"annotations": {"restarted": "once"}}}}}'
    site.kubectl("patch", "statefulset", "db", "-p", restarted)
    site.up()
    before = uids(site)
    site.declare(database(claim_template("data", "2Gi")))
    site.killed_up(path="/persistentvolumeclaims/data-db-1")
    site.killed_up(path="/statefulsets/db", method="PATCH")
    assert site.get("statefulset", "db") is None
    site.killed_up(path="/statefulsets/db", method="PATCH", nth=2)
    site.up()
    assert uids(site) == before and sizes(site) == ["2Gi"] * 2
    site.declare(database(claim_template("data", "2Gi"), minReadySeconds=0, revisionHistoryLimit=5))
    assert [field["path"] for field in site.changes()[0]["diff"]] == ["spec.revisionHistoryLimit"]


def test_a_new_template_restarts_pods_and_a_dropped_one_or_a_new_selector_needs_consent(site):
    data = claim_template("data", "1Gi")
    site.declare(database(data, replicas=2))
    site.up()
    before = uids(site, "persistentvolumeclaims")
    site.declare(database(data, claim_template("logs", "1Gi"), replicas=2))
    site.up()
    after = uids(site, "persistentvolumeclaims")
    assert before.items() < after.items() and len(after) == 4
    assert all("logs" in str(pod["spec"]["volumes"]) for pod in site.get("pods")["items"])
    site.declare(database(data, replicas=2))
    assert site.changes()[0]["dataLoss"] == ["access to the PVCs of the claim template logs"]
    site.declare(workload("StatefulSet", "other", volumeClaimTemplates=[data]) | {"metadata": {"name": "db"}})
    assert len(site.changes()[0]["dataLoss"]) == 2


def test_destroy_after_a_killed_replacement_leaves_no_pod(site):
    site.declare(database())
    site.up()
    site.declare(database(podManagementPolicy="Parallel"))
    site.killed_up(path="/statefulsets/db", method="PATCH")
    assert uids(site, "pods").keys() == {"db-0"}
    site.kw("destroy", "--yes")
    eventually(lambda: site.get("pods,controllerrevisions") is None)
