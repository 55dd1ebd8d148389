"""These need no cluster: each test says what the platform's stack would export."""

from pathlib import Path

import pytest
from team_components import Scale, WebService

import kubewright as kw
from kubewright import testing
from kubewright.k8s.autoscaling import v2 as autoscaling
from kubewright.k8s.core import v1 as core
from kubewright.k8s.networking import v1 as networking

PROJECT = Path(__file__).parents[1]
PLATFORM = {
    "domain": "test.example.com",
    "ingress_class": "nginx",
    "priority_class": "applications",
    "issuer": {"cert": "a certificate", "key": "its key"},
}


@pytest.fixture(scope="module")
def dev() -> testing.Rendered:
    return testing.render(PROJECT, stack="dev", stacks={"platform": PLATFORM})


@pytest.fixture(scope="module")
def prod() -> testing.Rendered:
    return testing.render(PROJECT, stack="prod", stacks={"platform": PLATFORM})


def test_the_api_is_published_under_the_platforms_domain(dev: testing.Rendered) -> None:
    ingress = dev.get(networking.Ingress, "catalog")["spec"]
    assert ingress["rules"][0]["host"] == "catalog.test.example.com"
    assert ingress["tls"] == [{"hosts": ["catalog.test.example.com"], "secretName": "catalog-tls"}]
    assert dev.outputs == {"url": "https://catalog.test.example.com/products"}


def test_only_dev_has_sample_products(dev: testing.Rendered, prod: testing.Rendered) -> None:
    assert "VALUES ('Baker''s dozen')" in dev.get(core.ConfigMap, "schema")["data"]["schema.sql"]
    assert "INSERT" not in prod.get(core.ConfigMap, "schema")["data"]["schema.sql"]


def test_prod_protects_its_database_and_has_spare_pods(prod: testing.Rendered) -> None:
    assert prod.options("StatefulSet", "database").protect
    assert prod.get(autoscaling.HorizontalPodAutoscaler, "catalog")["spec"]["minReplicas"] >= 2


def test_a_web_service_leaves_its_replicas_to_the_autoscaler() -> None:
    def program() -> None:
        WebService("web", container={"name": "web"}, scale=Scale(2, 5), platform=kw.StackReference("platform"))

    rendered = testing.render(program, stacks={"platform": PLATFORM})
    assert "replicas" not in rendered.get("Deployment", "web")["spec"]
    assert rendered.get(autoscaling.HorizontalPodAutoscaler, "web")["spec"]["maxReplicas"] == 5
