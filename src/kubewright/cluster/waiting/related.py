"""The other objects that tell how an object is doing."""

from kubewright.cluster.waiting.feeds import Subject, namespace_of, uid_of
from kubewright.cluster.waiting.lookout import Lookout
from kubewright.graph.identity import key_of
from kubewright.graph.values import Manifest, dig
from kubewright.kube import apis
from kubewright.readiness.rollouts import current_replica_set
from kubewright.readiness.status import name_of

DEPLOYMENT, JOB, POD = ("apps", "Deployment"), ("batch", "Job"), ("", "Pod")
WORKLOADS = {
    DEPLOYMENT,
    JOB,
    ("apps", "StatefulSet"),
    ("apps", "DaemonSet"),
    ("apps", "ReplicaSet"),
    ("", "ReplicationController"),
}


def pods(lookout: Lookout, obj: Manifest) -> list[Manifest]:
    """A workload's Pods, as far as the user may read them. A Deployment's are those of its current ReplicaSet."""
    kind = key_of(obj).group_kind
    if kind not in WORKLOADS:
        return [obj] if kind == POD else []
    owner = replica_set(lookout, obj) if kind == DEPLOYMENT else obj
    return (owner and lookout.read(Subject(apis.PODS, _controller), owner, uid_of(owner))) or []


def replica_set(lookout: Lookout, deployment: Manifest) -> Manifest | None:
    owned = lookout.read(Subject(apis.REPLICA_SETS, _controller), deployment, uid_of(deployment))
    return current_replica_set(deployment, owned or ())


def endpoint_slices(lookout: Lookout, service: Manifest) -> list[Manifest] | None:
    """They carry their Service's labels."""
    subject = Subject(apis.ENDPOINT_SLICES, _service, lookout.selector_for(service))
    return lookout.read(subject, service, (namespace_of(service), name_of(service)), vital=True)


def storage_classes(lookout: Lookout, claim: Manifest, name: str) -> list[Manifest] | None:
    return lookout.read(Subject(apis.STORAGE_CLASSES, name_of), claim, name, vital=True)


def events(lookout: Lookout, obj: Manifest, fields: str) -> list[Manifest] | None:
    return lookout.read(Subject(apis.EVENTS, _involved, fields=fields), obj, uid_of(obj))


def _controller(obj: Manifest) -> str | None:
    owners = obj["metadata"].get("ownerReferences", ())
    return next((owner["uid"] for owner in owners if owner.get("controller")), None)


def _service(endpoint_slice: Manifest) -> tuple[str, str]:
    return namespace_of(endpoint_slice), dig(endpoint_slice, "metadata", "labels", "kubernetes.io/service-name")


def _involved(event: Manifest) -> str:
    return str(dig(event, "involvedObject", "uid"))
