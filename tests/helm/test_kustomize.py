"""Directory and -k."""

import shutil
import subprocess

import pytest
from support.charts import config_map

from kubewright.manifest.documents import read_manifests
from kubewright.tools import programs


def kustomization(folder, text, **files):
    folder.mkdir(parents=True)
    (folder / "kustomization.yaml").write_text(text)
    for name, content in files.items():
        (folder / f"{name}.yaml").write_text(content)
    return folder


def objects(text):
    found = [one.manifest for one in read_manifests(text, "output")]
    return sorted(found, key=lambda one: (one["kind"], one["metadata"]["name"]))


@pytest.mark.parametrize("components", [[], ["cymbal-branding", "network-policies", "without-loadgenerator"]])
def test_the_corpus_gives_the_objects_of_kustomize_build(kw, corpus, tmp_path, components):
    folder = shutil.copytree(corpus / "online-boutique" / "kustomize", tmp_path / "k", copy_function=shutil.copyfile)
    (folder / "kustomization.yaml").write_text(
        f"resources: [base]\ncomponents: {[f'components/{one}' for one in components]}"
    )
    built = subprocess.run([programs.find("kustomize"), "build", folder], capture_output=True, check=True).stdout
    assert objects(kw("render", "--project", "shop", "-k", folder).stdout) == objects(built)
    assert len(objects(built)) > 30


def test_a_kustomization_is_deployed_and_its_old_generated_names_are_pruned(site):
    folder = kustomization(site.folder / "-odd näme", "configMapGenerator: [{name: flags, literals: [a=1]}]")
    site.source = [f"-k./{folder.name}"]
    site.up()
    [first] = site.names()
    assert site.plan() == []
    (folder / "kustomization.yaml").write_text("configMapGenerator: [{name: flags, literals: [a=2]}]")
    site.up()
    [second] = site.names()
    assert first != second


def test_a_git_target_gets_the_default_namespace(site):
    kustomization(site.folder / "repo" / "base", "resources: [a.yaml]", a=config_map("a"))
    git = ["git", "-C", site.folder / "repo", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *words], check=True)
    properties = f"{{directory: '{(site.folder / 'repo').as_uri()}//base?ref=main', namespace: shop}}"
    site.program(f"resources: {{k: {{type: 'kubernetes:kustomize/v2:Directory', properties: {properties} }} }}")
    assert [one["metadata"]["namespace"] for one in objects(site.kw("render").stdout)] == ["shop"]


def test_a_plugin_runs_only_when_asked_for(site):
    function = config_map("make", annotations='{config.kubernetes.io/function: "exec: {path: ./make.sh}"}')
    folder = kustomization(site.folder / "k", "generators: [function.yaml]", function=function)
    (folder / "make.sh").write_text(f"#!/bin/sh\ncat > '{folder}/ran'\necho '{config_map('made')}'\n")
    (folder / "make.sh").chmod(0o755)
    site.source = ["-k", "k"]
    assert "enablePlugins" in site.kw("render", code=1).stderr
    assert not (folder / "ran").exists()
    site.program(
        "resources: {k: {type: 'kubernetes:kustomize/v2:Directory', properties: {directory: k, enablePlugins: true}}}"
    )
    assert [one["metadata"]["name"] for one in objects(site.kw("render").stdout)] == ["made"]


@pytest.mark.parametrize(("target", "message"), [("--enable-exec", "no such folder"), (".", "kustomization.yaml")])
def test_a_wrong_target_is_named(site, target, message):
    site.source = [f"-k{target}"]
    assert message in site.kw("render", code=1).stderr
