"""An operator, its webhooks and its custom resource come in one run, and go in one."""

import base64
import json
import subprocess
import sys
from pathlib import Path

from support.stacks import config_map, thing

from real_node.scenarios import container, deployment

GROUP = "greetings.example.com"
RBAC, ADMISSION = "rbac.authorization.k8s.io/v1", "admissionregistration.k8s.io/v1"


def certificate(folder, host):
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=greeter"]
    files = ["-addext", f"subjectAltName=DNS:{host}", "-keyout", "tls.key", "-out", "tls.crt"]
    subprocess.run(["openssl", *request, *files], cwd=folder, check=True, capture_output=True)
    return {name: (folder / name).read_text() for name in ("tls.crt", "tls.key")}


def definition():
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": anything, "status": anything}}},
        "additionalPrinterColumns": [
            {"name": "Ready", "type": "string", "jsonPath": '.status.conditions[?(@.type=="Ready")].status'}
        ],
    }
    names = {"kind": "Greeting", "plural": "greetings"}
    spec = {"group": GROUP, "scope": "Namespaced", "names": names, "versions": [version]}
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"greetings.{GROUP}", spec=spec)


def controller(namespace):
    """It runs in the busybox image, on this machine's Python, which is mounted read-only."""
    folders = {"lib": "/lib", "lib64": "/lib64", "python": sys.base_prefix, "venv": sys.prefix}
    mounts = [{"name": name, "mountPath": path, "readOnly": True} for name, path in folders.items()]
    volumes = [{"name": name, "hostPath": {"path": path}} for name, path in folders.items()]
    main = container(
        f"exec {sys.executable} -m kopf run --standalone --namespace {namespace} /operator/greeter.py",
        volumeMounts=[*mounts, {"name": "operator", "mountPath": "/operator"}],
        readinessProbe={"tcpSocket": {"port": 8443}, "periodSeconds": 1},
        env=[{"name": "USER", "value": "greeter"}],
    )
    return deployment(
        main,
        "greeter",
        serviceAccountName="greeter",
        hostAliases=[{"ip": "10.96.0.1", "hostnames": ["kubernetes.default.svc"]}],
        volumes=[*volumes, {"name": "operator", "configMap": {"name": "greeter"}}],
    )


def operator(stack):
    namespace = stack.namespace
    tls = certificate(stack.folder, f"greeter.{namespace}.svc")

    def webhooks(kind, path, group, resource, **more):
        webhook = {
            "name": f"{path}.{GROUP}",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "rules": [{"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource], "operations": ["CREATE"]}],
            "clientConfig": {
                "service": {"namespace": namespace, "name": "greeter", "path": f"/{path}"},
                "caBundle": base64.b64encode(tls["tls.crt"].encode()).decode(),
            },
        }
        return thing(ADMISSION, f"{kind}WebhookConfiguration", "greeter", webhooks=[webhook | more])

    account = {"kind": "ServiceAccount", "name": "greeter", "namespace": namespace}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"}
    ports = [{"port": 443, "targetPort": 8443}]
    return [
        definition(),
        thing("v1", "ServiceAccount", "greeter"),
        thing(RBAC, "ClusterRoleBinding", "greeter", roleRef=role, subjects=[account]),
        config_map("greeter", **tls, **{"greeter.py": Path(__file__).with_name("greeter.py").read_text()}),
        controller(namespace),
        thing("v1", "Service", "greeter", spec={"selector": {"app": "greeter"}, "ports": ports}),
        webhooks("Validating", "validate", GROUP, "greetings"),
        # It ignores failures, so a Pod that came too early would silently go without its label.
        webhooks("Mutating", "inject", "", "pods", failurePolicy="Ignore"),
    ]


def greeting(text, name="hello"):
    return thing(f"{GROUP}/v1", "Greeting", name, spec={"text": text})


def test_an_operator_and_its_custom_resource_come_and_go(stack):
    objects = [*operator(stack), deployment(container(probe="/"))]
    first = stack.write(*objects, greeting("good morning")).up("--json", "--timeout", "3m")
    assert "not confirmed" not in first.stdout
    live = stack.live("greeting/hello")
    assert live["status"]["said"] == "good morning"
    assert live["metadata"]["finalizers"]
    [web] = json.loads(stack.kubectl("get", "pods", "-l", "app=web", "-o", "json"))["items"]
    assert web["metadata"]["labels"]["greeted"] == "yes"

    stack.write(*objects, greeting("good evening")).up()
    assert stack.live("greeting/hello")["status"]["said"] == "good evening"
    refused = stack.write(*objects, greeting("good evening"), greeting("", "silent")).up(code=1)
    assert "a greeting needs a text" in refused.stdout + refused.stderr

    stack.destroy()
    assert stack.live(f"crd/greetings.{GROUP}") is None
    assert stack.kubectl("get", "deployments,services,mutatingwebhookconfigurations", "-o", "name") == ""
