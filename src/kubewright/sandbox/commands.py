"""The command line of each of a sandbox's processes. They run in its folder, so file names are relative."""

import sys
from collections.abc import Mapping
from pathlib import Path

from kubewright.sandbox.settings import LOOPBACK, SandboxOptions, SandboxSettings, url

# The API server dials webhooks and APIServices at their cluster IP: this range keeps those calls on this machine.
SERVICE_RANGE = "127.96.0.0/16"
CONTROLLER_FLAGS = [
    "--kubeconfig=kubeconfig",
    "--secure-port=0",
    "--leader-elect=false",
    "--kube-api-qps=1000",
    "--kube-api-burst=2000",
]


def process_names(options: SandboxOptions) -> list[str]:
    """Return the names in the order in which the processes start."""
    controllers = ["kube-controller-manager", "kube-scheduler", "node"] if options.controllers else []
    return ["etcd", "kube-apiserver", *controllers]


def command(name: str, settings: SandboxSettings, binaries: Mapping[str, Path]) -> list[str]:
    if name == "node":
        return [sys.executable, "-P", "-m", "kubewright.sandbox.node"]
    flags = {
        "etcd": _etcd(settings),
        "kube-apiserver": _apiserver(settings),
        "kube-controller-manager": _controller_manager(),
        "kube-scheduler": CONTROLLER_FLAGS,
    }
    return [str(binaries[name]), *flags[name]]


def _etcd(settings: SandboxSettings) -> list[str]:
    clients, peers = url(settings.ports.etcd), url(settings.ports.etcd_peer)
    tls = ["cert-file=internal.crt", "key-file=internal.key", "trusted-ca-file=internal-ca.crt", "client-cert-auth"]
    return [
        "--data-dir=etcd",
        "--logger=zap",
        "--log-level=warn",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
        *(f"--{side}{flag}" for side in ("", "peer-") for flag in tls),
    ]


def _apiserver(settings: SandboxSettings) -> list[str]:
    options = settings.options
    # No controller lifts the taint that TaintNodesByCondition puts on a new Node.
    disabled = ["TaintNodesByCondition"]
    if not options.webhooks:
        disabled += ["MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"]
    all_apis = ["--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true"]
    return [
        f"--bind-address={LOOPBACK}",
        f"--advertise-address={LOOPBACK}",
        f"--secure-port={settings.ports.apiserver}",
        "--endpoint-reconciler-type=none",
        f"--service-cluster-ip-range={SERVICE_RANGE}",
        "--tls-cert-file=apiserver.crt",
        "--tls-private-key-file=apiserver.key",
        "--anonymous-auth=false",
        "--authorization-mode=RBAC",
        "--token-auth-file=tokens.csv",
        "--client-ca-file=ca.crt",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=service-accounts.key",
        "--service-account-signing-key-file=service-accounts.key",
        f"--etcd-servers={url(settings.ports.etcd)}",
        "--etcd-cafile=internal-ca.crt",
        "--etcd-certfile=internal.crt",
        "--etcd-keyfile=internal.key",
        "--kubelet-certificate-authority=internal-ca.crt",
        "--kubelet-client-certificate=internal.crt",
        "--kubelet-client-key=internal.key",
        "--kubelet-preferred-address-types=InternalIP",
        "--allow-privileged=true",
        f"--disable-admission-plugins={','.join(disabled)}",
        *(all_apis if options.all_apis else []),
        *options.apiserver_flags,
    ]


def _controller_manager() -> list[str]:
    return [
        *CONTROLLER_FLAGS,
        # Without the lifecycle controller the node needs no heartbeat, and a laptop's sleep evicts nothing.
        "--controllers=*,-node-lifecycle-controller",
        "--root-ca-file=ca.crt",
        "--service-account-private-key-file=service-accounts.key",
        "--cluster-signing-cert-file=ca.crt",
        "--cluster-signing-key-file=ca.key",
        "--flex-volume-plugin-dir=volume-plugins",
        "--concurrent-namespace-syncs=30",
        "--pvclaimbinder-sync-period=2s",
    ]
