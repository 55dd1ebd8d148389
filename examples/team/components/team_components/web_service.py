"""An HTTP service that scales with its load, and is published under the platform's domain."""

from dataclasses import dataclass

import kubewright as kw
from kubewright.k8s.apps import v1 as apps
from kubewright.k8s.autoscaling import v2 as autoscaling
from kubewright.k8s.core import v1 as core
from kubewright.k8s.networking import v1 as networking


@dataclass(frozen=True)
class Scale:
    min_replicas: int
    max_replicas: int
    cpu_percent: int = 70
    """The share of its requested CPU that a Pod should use."""


class WebService(kw.Component):
    def __init__(
        self,
        name: str,
        *,
        container: core.Container,
        scale: Scale,
        platform: kw.StackReference,
        opts: kw.Options | None = None,
    ) -> None:
        """The container must request CPU, and have a port called `http`."""
        super().__init__(name, opts=opts)
        labels = {"app": name}
        host = kw.format("{}.{}", name, platform.output("domain"))
        self.url = kw.format("https://{}", host)

        # There is no `replicas`, because that is the autoscaler's to set.
        deployment = apps.Deployment(
            name,
            spec={
                "selector": {"matchLabels": labels},
                "template": {
                    "metadata": {"labels": labels},
                    "spec": {"priorityClassName": platform.output("priority_class"), "containers": [container]},
                },
            },
        )
        cpu: autoscaling.MetricTarget = {"type": "Utilization", "averageUtilization": scale.cpu_percent}
        autoscaling.HorizontalPodAutoscaler(
            name,
            spec={
                "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": deployment.metadata.name},
                "minReplicas": scale.min_replicas,
                "maxReplicas": scale.max_replicas,
                "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": cpu}}],
            },
        )
        service = core.Service(name, spec={"selector": labels, "ports": [{"port": 80, "targetPort": "http"}]})

        # Any `up` in the last part of the certificate's life renews it.
        certificate = kw.Certificate(name, dns_names=[host], days=90, issuer=platform.output("issuer"))
        tls = core.Secret(
            f"{name}-tls",
            type="kubernetes.io/tls",
            string_data={"tls.crt": certificate.cert, "tls.key": certificate.key},
        )
        backend: networking.IngressBackend = {"service": {"name": service.metadata.name, "port": {"number": 80}}}
        networking.Ingress(
            name,
            spec={
                "ingressClassName": platform.output("ingress_class"),
                "tls": [{"hosts": [host], "secretName": tls.metadata.name}],
                "rules": [{"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}],
            },
        )
