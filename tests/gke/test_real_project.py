"""Against Google itself, only when KUBEWRIGHT_TEST_GKE is PROJECT/ZONE. It costs money and about half an hour."""

import os
import secrets

import pytest
from support.commands import kw_for
from support.yaml_programs import write_program

PLACE = os.environ.get("KUBEWRIGHT_TEST_GKE")


@pytest.mark.skipif(not PLACE, reason="KUBEWRIGHT_TEST_GKE is not set")
@pytest.mark.timeout(3 * 3600)
def test_a_real_cluster_from_nothing_and_back(tmp_path):
    project, zone = PLACE.split("/")
    name = f"kubewright-test-{secrets.token_hex(3)}"

    def kw(*args):
        return kw_for(tmp_path / "no-kubeconfig")(*args, cwd=tmp_path)

    def up(nodes, machine):
        program = f"""
            state: file:state.json
            resources:
              cluster:
                type: gke:Cluster
                defaultProvider: true
                properties: {{name: {name}, project: "{project}", location: {zone}}}
              pool:
                type: gke:NodePool
                properties:
                  cluster: ${{cluster}}
                  nodeCount: {nodes}
                  config: {{machineType: {machine}, diskSizeGb: 30}}
              marker:
                type: kubernetes:core/v1:ConfigMap
            outputs:
              uid: ${{marker.metadata.uid}}
            """
        write_program(tmp_path, program)
        kw("up", "--yes")
        kw("plan", "--detailed-exitcode")
        return kw("output", "uid").stdout

    try:
        assert up(1, "e2-medium") == up(2, "e2-standard-2")
    finally:
        kw("destroy", "--yes", "--allow-data-loss")
