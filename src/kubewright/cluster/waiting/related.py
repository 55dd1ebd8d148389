"""The other objects that tell how an object is doing."""

from collections.abc import Hashable

from kubewright.cluster.waiting.feeds import Subject, namespace_of, uid_of
from kubewright.cluster.waiting.lookout import Lookout
from kubewright.graph.identity import key_of
from kubewright.graph.kinds import DEPLOYMENT, POD, WORKLOADS
from kubewright.graph.values import Manifest, dig
from kubewright.kube import apis
from kubewright.readiness.rollouts import current_replica_set
from kubewright.readiness.status import name_of


def pods(lookout: Lookout, obj: Manifest) -> list[Manifest]:
    """A workload's Pods, as far as the user may read them. A Deployment's are those of its current ReplicaSet."""
    kind = key_of(obj).group_kind
    if kind not in WORKLOADS:
        return [obj] if kind == POD else []
    owner = replica_set(lookout, obj) if kind == DEPLOYMENT else obj
    return (owner and lookout.read(POD_FEED, owner, uid_of(owner))) or []


def selected_pods(lookout: Lookout, obj: Manifest) -> list[Manifest]:
    """The Pods that have the labels in a Service's or workload's selector. They may include other workloads' Pods."""
    if key_of(obj).group_kind == POD:
        return [obj]
    namespace, labels = namespace_of(obj), pod_labels(obj)
    topics: list[Hashable] = [(namespace, *label) for label in labels.items()] or [(namespace,)]
    candidates = lookout.read(POD_FEED, obj, lookout.narrowest(POD_FEED, obj, topics)) or ()
    return [pod for pod in candidates if labels.items() <= pod["metadata"].get("labels", {}).items()]


def pod_labels(obj: Manifest) -> dict[str, str]:
    """Return labels that a Pod has, or that all Pods of a Service or workload have."""
    if key_of(obj).group_kind == POD:
        return obj["metadata"].get("labels") or {}
    selector = obj["spec"].get("selector") or {}
    return selector if obj["apiVersion"] == "v1" else selector.get("matchLabels") or {}


def replica_set(lookout: Lookout, deployment: Manifest) -> Manifest | None:
    owned = lookout.read(Subject(apis.REPLICA_SETS, _controller), deployment, uid_of(deployment))
    return current_replica_set(deployment, owned or ())


def endpoint_slices(lookout: Lookout, service: Manifest) -> list[Manifest] | None:
    """They carry their Service's labels."""
    subject = Subject(apis.ENDPOINT_SLICES, _service, lookout.selector_for(service))
    return lookout.read(subject, service, (namespace_of(service), name_of(service)), vital=True)


def storage_classes(lookout: Lookout, claim: Manifest, name: str) -> list[Manifest] | None:
    return lookout.read(Subject(apis.STORAGE_CLASSES, _name), claim, name, vital=True)


def events(lookout: Lookout, obj: Manifest, fields: str) -> list[Manifest] | None:
    return lookout.read(Subject(apis.EVENTS, _involved, fields=fields), obj, uid_of(obj))


def warnings(lookout: Lookout, obj: Manifest) -> list[Manifest]:
    return events(lookout, obj, "type=Warning") or []


def _controller(obj: Manifest) -> list[Hashable]:
    return [owner["uid"] for owner in obj["metadata"].get("ownerReferences", ()) if owner.get("controller")]


def _controller_and_labels(pod: Manifest) -> list[Hashable]:
    namespace, labels = namespace_of(pod), pod["metadata"].get("labels", {})
    return [*_controller(pod), (namespace,), *((namespace, *label) for label in labels.items())]


def _service(endpoint_slice: Manifest) -> list[Hashable]:
    return [(namespace_of(endpoint_slice), dig(endpoint_slice, "metadata", "labels", "kubernetes.io/service-name"))]


def _name(obj: Manifest) -> list[Hashable]:
    return [name_of(obj)]


def _involved(event: Manifest) -> list[Hashable]:
    return [dig(event, "involvedObject", "uid")]


POD_FEED = Subject(apis.PODS, _controller_and_labels)
