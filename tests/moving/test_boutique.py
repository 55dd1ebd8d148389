"""Online Boutique, installed by each of three real tools."""

import pytest
from support.languages import PROGRAM_FILES
from support.moving import in_workspace

from kubewright.manifest.documents import read_manifests


@pytest.fixture
def boutique(corpus):
    file = corpus / "online-boutique/kubernetes-manifests.yaml"
    return [document.manifest for document in read_manifests(file.read_bytes(), file.name)]


def names(objects):
    return {f"{item['kind']}/{item['metadata']['name']}" for item in objects}


@pytest.mark.parametrize("tool", ["kubectl", "helm", "terraform"])
@pytest.mark.slow
def test_it_is_imported_and_adopted_with_no_new_uid_or_replica_set(origin, boutique, tool):
    getattr(origin, f"by_{tool}")(boutique)
    before = origin.settled()
    assert sum(name.startswith("ReplicaSet/") for name in before) == 12

    adoptions = origin.adoptions(origin.imported("-n", origin.namespace))
    assert adoptions.keys() == names(boutique)
    assert all(path.startswith("metadata.") for paths in adoptions.values() for path in paths)

    assert "--adopt" in origin.write(*boutique).up(code=1).stderr
    origin.up("--adopt")
    assert origin.identities() == before
    assert origin.actions() == {}


def test_its_import_type_checks_and_plans_only_adoptions_in_every_language(origin, boutique, workspace):
    origin.by_kubectl(boutique)
    for language in PROGRAM_FILES:
        project = in_workspace(workspace, language, origin.imported("-n", origin.namespace, lang=language))
        assert origin.adoptions(project) == {name: [] for name in names(boutique)}
