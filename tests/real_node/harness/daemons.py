"""The configuration and the command line of each of the cluster's processes. They run in the node's folder."""

import json
import secrets
import subprocess

from real_node.harness.images import REGISTRY
from real_node.harness.isolation import NODE_ADDRESS, SERVICE_RANGE
from real_node.harness.packages import debian_root

POD_RANGE = "10.244.0.0/24"
ETCD = "http://127.0.0.1:2379"
CONTROLLER_FLAGS = ["--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false"]

FIRST_WAVE = {
    "docker-registry": ["serve", "registry.json"],
    "containerd": ["--config=containerd.toml"],
    "etcd": ["--data-dir=etcd", f"--listen-client-urls={ETCD}", f"--advertise-client-urls={ETCD}"],
    "kube-apiserver": [
        f"--etcd-servers={ETCD}",
        f"--advertise-address={NODE_ADDRESS}",
        f"--service-cluster-ip-range={SERVICE_RANGE}",
        "--tls-cert-file=apiserver.crt",
        "--tls-private-key-file=apiserver.key",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--service-account-key-file=apiserver.key",
        "--service-account-signing-key-file=apiserver.key",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--kubelet-preferred-address-types=InternalIP",
    ],
}
SECOND_WAVE = {
    "kube-controller-manager": [
        *CONTROLLER_FLAGS,
        "--service-account-private-key-file=apiserver.key",
        "--root-ca-file=apiserver.crt",
        "--flex-volume-plugin-dir=volume-plugins",
        "--pvclaimbinder-sync-period=2s",
    ],
    "kube-scheduler": CONTROLLER_FLAGS,
    "kubelet": ["--config=kubelet.json", "--kubeconfig=kubeconfig", f"--node-ip={NODE_ADDRESS}"],
    "kube-proxy": [
        "--kubeconfig=kubeconfig",
        f"--cluster-cidr={POD_RANGE}",
        # Zeros keep it from changing settings that belong to the whole machine.
        "--conntrack-max-per-core=0",
        "--conntrack-tcp-timeout-established=0",
        "--conntrack-tcp-timeout-close-wait=0",
        "--oom-score-adj=0",
    ],
}


def configure(folder):
    token = secrets.token_hex(16)
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    (folder / "containerd.toml").write_text(_containerd(folder))
    (folder / "cni").mkdir()
    registry = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": "registry"}}, "http": {"addr": REGISTRY}}
    for name, content in {
        "kubeconfig": _kubeconfig(folder, token),
        "kubelet.json": _kubelet(folder),
        "registry.json": registry,
        "cni/pods.conflist": _pod_network(),
    }.items():
        (folder / name).write_text(json.dumps(content))
    # Clients in Pods reach the API server at the first address of the Service range.
    names = f"subjectAltName=IP:127.0.0.1,IP:{NODE_ADDRESS},IP:10.96.0.1,DNS:kubernetes.default.svc"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=apiserver", "-addext", names]
    files = ["-keyout", "apiserver.key", "-out", "apiserver.crt"]
    subprocess.run(["openssl", *request, *files], cwd=folder, check=True, capture_output=True)


def _kubeconfig(folder, token):
    cluster = {"server": "https://127.0.0.1:6443", "certificate-authority": str(folder / "apiserver.crt")}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "real", "cluster": cluster}],
        "users": [{"name": "real", "user": {"token": token}}],
        "contexts": [{"name": "real", "context": {"cluster": "real", "user": "real"}}],
        "current-context": "real",
    }


def _kubelet(folder):
    signals = ("memory.available", "nodefs.available", "nodefs.inodesFree", "imagefs.available", "imagefs.inodesFree")
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        # Anonymous calls are acceptable only because nothing outside the network namespace can make one.
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupDriver": "cgroupfs",
        "failSwapOn": False,
        "oomScoreAdj": 0,
        "imageGCHighThresholdPercent": 100,
        "imageGCLowThresholdPercent": 99,
        "evictionHard": dict.fromkeys(signals, "0%"),
        "volumePluginDir": str(folder / "volume-plugins"),
        "resolvConf": "",
        # No DNS server runs, but without an address every Pod gets a warning.
        "clusterDNS": ["10.96.0.10"],
    }


def _pod_network():
    addresses = {"type": "host-local", "ranges": [[{"subnet": POD_RANGE}]], "routes": [{"dst": "0.0.0.0/0"}]}
    bridge = {"type": "bridge", "bridge": "cni0", "isGateway": True, "hairpinMode": True, "ipam": addresses}
    return {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}


def _containerd(folder):
    # The opt plugin would make a folder on the machine, and these snapshotters would try to load kernel modules.
    snapshotters = [f"io.containerd.snapshotter.v1.{name}" for name in ("aufs", "btrfs", "devmapper", "zfs")]
    return f"""
        version = 2
        disabled_plugins = {json.dumps(["io.containerd.internal.v1.opt", *snapshotters])}

        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{REGISTRY}/pause:1"
        restrict_oom_score_adj = true
        disable_apparmor = true
        disable_hugetlb_controller = true
        cni.bin_dir = "{debian_root()}/usr/lib/cni"
        cni.conf_dir = "{folder}/cni"
    """
