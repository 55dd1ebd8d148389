"""A kustomization is built again whenever a file that it reads has changed, and only then."""

import gzip
import logging
import subprocess
from base64 import b64decode

import pytest
from support.charts import config_map

from kubewright.api import Inputs, Stack
from kubewright.components.kustomization import fingerprint
from kubewright.tools import programs

OVERLAY = """\
resources: [../base, ../linked/../beside.yaml]
components: [../extra]
namePrefix: OLD-
configurations: [prefixes.yaml]
configMapGenerator: [{name: files, files: [plain.txt, key=../renamed.txt], envs: [vars.env]}]
secretGenerator: [{name: secret, env: secret.env}]
patches: [{path: patch.yaml}]
patchesStrategicMerge: [merge.yaml]
patchesJson6902: [{path: operations.yaml, target: {version: v1, kind: ConfigMap, name: a}}]
replacements: [{path: replacement.yaml}]
"""
FILES = {
    "overlay/kustomization.yaml": OVERLAY,
    "overlay/prefixes.yaml": "namePrefix: [{path: data/OLD, kind: ConfigMap, create: true}]",
    "overlay/plain.txt": "OLD",
    "renamed.txt": "OLD",
    "beside.yaml": config_map("beside", "{key: OLD}"),
    "overlay/vars.env": "A=OLD",
    "overlay/secret.env": "B=OLD",
    "overlay/patch.yaml": config_map("a", "{patched: OLD}"),
    "overlay/merge.yaml": config_map("a", "{merged: OLD}"),
    "overlay/operations.yaml": "- {op: add, path: /data/added, value: OLD}",
    "overlay/replacement.yaml": "{sourceValue: OLD, targets: [{select: {name: a}, fieldPaths: [data.replaced]}]}",
    "base/kustomization.yml": "{resources: [a.yaml], commonAnnotations: {base: OLD}}",
    "base/a.yaml": config_map("a", "{key: OLD, replaced: x}"),
    "extra/Kustomization": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [b.yaml]} # OLD",
    "extra/b.yaml": config_map("b", "{key: OLD}"),
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_an_edit_of_any_file_changes_the_fingerprint(tmp_path):
    write(tmp_path, FILES | {"elsewhere/deep/unused.txt": "OLD"})
    (tmp_path / "linked").symlink_to("elsewhere/deep")
    command = [programs.find("kustomize"), "build", "--load-restrictor=LoadRestrictionsNone", tmp_path / "overlay"]
    subprocess.run(command, check=True, capture_output=True)
    fingerprints = [fingerprint(tmp_path / "overlay")]
    for name, text in FILES.items():
        write(tmp_path, {name: text.replace("OLD", "NEW")})
        fingerprints.append(fingerprint(tmp_path / "overlay"))
    assert None not in fingerprints and len(set(fingerprints)) == len(FILES) + 1
    write(tmp_path, {"elsewhere/deep/unused.txt": "NEW", "overlay/unused.yaml": "NEW"})
    assert fingerprint(tmp_path / "overlay") == fingerprints[-1]


@pytest.mark.parametrize(
    "text",
    [
        "transformers: [a.yaml]",
        "helmCharts: [{name: a}]",
        "openapi: {path: a.yaml}",
        "Resources: [a.yaml]",
        "patches: [{Path: a.yaml}]",
        "patches: [{path: 'https://example.com/a.yaml'}]",
        "resources: [github.com/a/b]",
        "resources: [missing.yaml]",
        "resources: [.]",
        "resources: {",
    ],
)
def test_what_may_read_other_files_has_no_fingerprint(tmp_path, text):
    write(tmp_path, {"kustomization.yaml": text, "a.yaml": "", "github.com/a/b/kustomization.yaml": "resources: []"})
    assert fingerprint(tmp_path) is None


def test_the_vault_keeps_the_last_build_alone(site, caplog):
    caplog.set_level(logging.DEBUG, "kubewright.programs")

    def builds(edits, **inputs):
        write(site.folder, edits)
        caplog.clear()
        where = {"project": "app", "namespace": site.namespace, "kubeconfig": site.kubeconfig}
        Stack(site.folder, inputs=Inputs(**(inputs or {"kustomize": ["."]})), **where).up()
        return len([message for message in caplog.messages if "kustomize build" in message])

    def vault():
        return gzip.decompress(b64decode(site.get("secret", "kubewright-vault.app.default")["data"]["content"]))

    assert builds({"kustomization.yaml": "resources: [a.yaml]", "a.yaml": config_map("a", "{key: first}")}) == 1
    assert builds({}) == 0
    assert builds({"a.yaml": config_map("a", "{key: second}")}) == 1
    assert site.get("configmap", "a")["data"] == {"key": "second"}
    assert b"second" in vault() and b"first" not in vault()
    builds({}, files=["a.yaml"])
    assert b"second" not in vault()
