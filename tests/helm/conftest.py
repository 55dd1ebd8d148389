import os

import pytest
from support.charts import Site
from support.proxy import Proxy

from kubewright.tools.installer import NotBuilt
from scripts import dev_programs


@pytest.fixture
def site(tmp_path, namespace, kubeconfig, kw, kubectl):
    return Site(tmp_path, namespace, kubeconfig, kw, kubectl)


@pytest.fixture(params=[pytest.param("helm-3", marks=pytest.mark.slow), "helm"])
def either_helm(request, site):
    """Runs the test with Helm 3 on PATH, and with the usual one."""
    try:
        site.helm_program = dev_programs.find(request.param)
    except NotBuilt as error:
        pytest.skip(str(error))
    site.env["PATH"] = f"{site.helm_program.parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture
def proxy(site, kubeconfig):
    """Sees all that the site's commands send, Helm's requests among them."""
    with Proxy(kubeconfig) as proxy:
        site.env["KUBECONFIG"] = proxy.kubeconfig
        yield proxy


@pytest.fixture
def group(namespace, kubectl):
    """An API group of this test's own."""
    yield f"{namespace}.example.com"
    kubectl("delete", "crd", f"widgets.{namespace}.example.com", "--ignore-not-found", "--wait=false")
