"""Kinds that every cluster serves, for use without waiting for discovery."""

from kubewright.kube.discovery import Api

_VERBS = ("create", "delete", "get", "list", "patch", "update", "watch")

NAMESPACES = Api("", "v1", "Namespace", "namespaces", False, _VERBS)
SECRETS = Api("", "v1", "Secret", "secrets", True, _VERBS)
CONFIG_MAPS = Api("", "v1", "ConfigMap", "configmaps", True, _VERBS)
PODS = Api("", "v1", "Pod", "pods", True, _VERBS)
EVENTS = Api("", "v1", "Event", "events", True, _VERBS)
SERVICES = Api("", "v1", "Service", "services", True, _VERBS)
NODES = Api("", "v1", "Node", "nodes", False, _VERBS)
CLAIMS = Api("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", True, _VERBS)
VOLUMES = Api("", "v1", "PersistentVolume", "persistentvolumes", False, _VERBS)
REPLICA_SETS = Api("apps", "v1", "ReplicaSet", "replicasets", True, _VERBS)
CONTROLLER_REVISIONS = Api("apps", "v1", "ControllerRevision", "controllerrevisions", True, _VERBS)
LEASES = Api("coordination.k8s.io", "v1", "Lease", "leases", True, _VERBS)
ENDPOINT_SLICES = Api("discovery.k8s.io", "v1", "EndpointSlice", "endpointslices", True, _VERBS)
STORAGE_CLASSES = Api("storage.k8s.io", "v1", "StorageClass", "storageclasses", False, _VERBS)
CRDS = Api("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", False, _VERBS)
