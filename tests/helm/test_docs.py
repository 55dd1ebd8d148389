"""The examples of the pages on charts and kustomizations."""

import shlex

import pytest
from support.pages import DOCS, code_blocks

SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: db}\nspec: {ports: [{port: 5432}]}\n"
EXAMPLES = [
    pytest.param(language, text, id=f"{page}-{language}")
    for page in ("reference/helm.md", "reference/manifests.md")
    for language, _, text in code_blocks(DOCS / page)
]


@pytest.mark.parametrize(("language", "text"), EXAMPLES)
def test_an_example_deploys(site, kw, language, text):
    site.chart({"service.yaml": SERVICE})
    (overlay := site.folder / "overlays" / "prod").mkdir(parents=True)
    (overlay / "kustomization.yaml").write_text("resources: [../../chart/templates/service.yaml]")
    (site.folder / "prod.yaml").write_text("replicas: 3")
    if language == "python":
        (site.folder / "__main__.py").write_text(text)
    if language != "sh":
        (site.folder / "kubewright.yaml").write_text(text if language == "yaml" else "name: shop\nruntime: python\n")
    command = shlex.split(text)[1:] if language == "sh" else ["up"]
    kw(*command, "--yes", "-n", site.namespace, cwd=site.folder, env={"KUBEWRIGHT_SECRET_PASSWORD": "hunter2"})
    assert site.get("service", "db")
