"""A stand-in for the GKE API on loopback. Requests are parsed into Google's own messages, strictly.

It keeps the constraints that the API's descriptions state, and those that Terraform's Google provider works around
(marked "Terraform"). It cannot show how Google behaves beyond them.
"""

import itertools
import re
import threading
from base64 import b64encode
from contextlib import contextmanager
from dataclasses import dataclass, field

from google.cloud import container_v1
from google.protobuf import json_format

VERSIONS = ["1.33.5-gke.100", "1.34.1-gke.200", "1.34.3-gke.900", "1.35.0-gke.300"]
DEFAULT_VERSION = VERSIONS[1]
PROJECT_NUMBER = 4711
SCOPES = "https://www.googleapis.com/auth"

_CLUSTER_FIELDS = {
    "desired_cluster_autoscaling": "autoscaling",
    "desired_enable_private_endpoint": "private_cluster_config.enable_private_endpoint",
    "desired_node_pool_auto_config_linux_node_config": "node_pool_auto_config.linux_node_config",
}
_SERVICES = {"desired_logging_service", "desired_monitoring_service"}
_POD_RANGES = {"additional_pod_ranges_config", "removed_additional_pod_ranges_config"}
_WRAPPED = {"labels": "labels", "resource_labels": "labels", "taints": "taints", "tags": "tags"}
_MACHINE = {"machine_type", "disk_type", "disk_size_gb", "boot_disk", "storage_pools"}


class Refusal(Exception):
    def __init__(self, code, status, message, reason=None):
        self.code = code
        details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason}] if reason else []
        self.body = {"error": {"code": code, "status": status, "message": message, "details": details}}


def busy(operation="operation-0"):
    message = f"Cluster is running incompatible operation {operation}."
    return Refusal(400, "FAILED_PRECONDITION", message, "CLUSTER_ALREADY_HAS_OPERATION")


def over_quota():
    return Refusal(
        429, "RESOURCE_EXHAUSTED", "Too many operations: the cluster hits the concurrent operations quota 5."
    )


def require(condition, message):
    if not condition:
        raise Refusal(400, "INVALID_ARGUMENT", message)


def new(name, /, **fields):
    return getattr(container_v1, name).pb()(**fields)


def put(message, name, value):
    """Replace a field of any sort."""
    message.ClearField(name)
    if isinstance(value, str | int | float):
        setattr(message, name, value)
    elif isinstance(value, list):
        getattr(message, name).extend(value)
    else:
        getattr(message, name).MergeFrom(value)


def numbers(version):
    return [int(part) for part in re.findall(r"\d+", version)]


def resolve(version, default):
    if version in ("", "-"):
        return default
    prefix = numbers(version)
    found = [known for known in VERSIONS if version == "latest" or numbers(known)[: len(prefix)] == prefix]
    require(found, f"No valid versions with the prefix {version!r} found.")
    return found[-1]


@dataclass
class Work:
    operation: object
    cluster: str
    finish: object
    fail: object
    error: str = ""


@dataclass
class Gke:
    """`planes.start()` gives a cluster its endpoint and CA, and `planes.stop(endpoint)` ends it."""

    planes: object
    clusters: dict = field(default_factory=dict)
    sizes: dict = field(default_factory=dict)
    """By instance group."""
    works: dict = field(default_factory=dict)
    log: list = field(default_factory=list)
    """("start" or "done", the operation's type, the last part of its target)."""
    held: set = field(default_factory=set)
    failing: dict = field(default_factory=dict)
    """The error that the next operation of a type ends with."""
    ignored: set = field(default_factory=set)
    """Fields of ClusterUpdate that are accepted and have no effect."""
    drains: list = field(default_factory=list)
    """For each deleted pool: its name, and whether PodDisruptionBudgets were respected."""
    before_deleting: object = None
    lock: threading.RLock = field(default_factory=threading.RLock)
    _ids: object = field(default_factory=lambda: itertools.count(1))

    @contextmanager
    def holding(self, operation_type):
        """Operations of this type stay RUNNING meanwhile."""
        self.held.add(operation_type)
        try:
            yield
        finally:
            self.held.discard(operation_type)

    def started(self):
        return [(type_, target) for event, type_, target in self.log if event == "start"]

    def only(self):
        (cluster,) = self.clusters.values()
        return cluster

    def pools(self):
        return {pool.name: pool for pool in self.only().node_pools}

    def size_of(self, pool):
        (size,) = {self.sizes[url.rpartition("/")[2]] for url in self.pools()[pool].instance_group_urls}
        return size

    def resize(self, pool, size):
        self.sizes |= {url.rpartition("/")[2]: size for url in pool.instance_group_urls}

    def advance(self):
        """Finish the operations that are not held."""
        for work in list(self.works.values()):
            operation = work.operation
            type_ = container_v1.Operation.Type(operation.operation_type).name
            if operation.status != operation.DONE and type_ not in self.held:
                (work.fail if work.error else work.finish)()
                operation.status = operation.DONE
                if work.error:
                    operation.error.code, operation.error.message = 8, work.error
                self.log.append(("done", type_, operation.target_link.rpartition("/")[2]))

    def begin(self, type_, target, finish=lambda: None, fail=lambda: None):
        _, _, _, location, *rest = target.split("/")
        link = f"https://container.googleapis.com/v1/projects/{PROJECT_NUMBER}/zones/{location}/{'/'.join(rest)}"
        operation = new("Operation", name=f"operation-{next(self._ids)}", operation_type=type_, status="RUNNING")
        operation.target_link, operation.detail = link, "Working"
        cluster = target.partition("/nodePools/")[0]
        self.works[operation.name] = Work(operation, cluster, finish, fail, self.failing.pop(type_, ""))
        self.log.append(("start", type_, rest[-1]))
        return operation

    def _idle(self, name):
        cluster = self.get_cluster(new("GetClusterRequest", name=name.partition("/nodePools/")[0]))
        for work in self.works.values():
            if work.cluster == name.partition("/nodePools/")[0] and work.operation.status != work.operation.DONE:
                raise busy(work.operation.name)
        return cluster

    def _idle_pool(self, name):
        cluster = self._idle(name)
        for pool in cluster.node_pools:
            if pool.name == name.rpartition("/")[2]:
                return cluster, pool
        raise Refusal(404, "NOT_FOUND", f"Not found: node pool {name}.")

    def get_cluster(self, request):
        if request.name not in self.clusters:
            raise Refusal(404, "NOT_FOUND", f"Not found: {request.name}.")
        return self.clusters[request.name]

    def get_operation(self, request):
        return self.works[request.name.rpartition("/")[2]].operation

    def list_operations(self, request):
        operations = [work.operation for work in self.works.values() if work.cluster.startswith(f"{request.parent}/")]
        return new("ListOperationsResponse", operations=operations)

    def create_cluster(self, request):
        cluster, location = request.cluster, request.parent.rpartition("/")[2]
        name = f"{request.parent}/clusters/{cluster.name}"
        require(re.fullmatch(r"[a-z]([-a-z0-9]{0,38}[a-z0-9])?", cluster.name), "Cluster.name is invalid.")
        if name in self.clusters:
            raise Refusal(409, "ALREADY_EXISTS", f"Already exists: {name}.")
        legacy = cluster.initial_node_count or cluster.HasField("node_config")
        require(
            not (legacy and cluster.node_pools), "It is invalid to specify both cluster.node_config and a node pool."
        )
        require(cluster.autopilot.enabled != bool(cluster.node_pools or cluster.initial_node_count), "Bad node pools.")
        self._check_labels(cluster.resource_labels)
        if cluster.initial_node_count:
            cluster.node_pools.add(name="default-pool", initial_node_count=cluster.initial_node_count).config.MergeFrom(
                cluster.node_config
            )
        cluster.initial_cluster_version = resolve(cluster.initial_cluster_version, DEFAULT_VERSION)
        cluster.current_master_version = cluster.initial_cluster_version
        cluster.id, cluster.location, cluster.status = f"id{next(self._ids)}", location, cluster.PROVISIONING
        cluster.label_fingerprint = cluster.maintenance_policy.resource_version = f"v{next(self._ids)}"
        cluster.network = cluster.network.rpartition("/")[2] or "default"
        policy = cluster.ip_allocation_policy
        policy.cluster_ipv4_cidr_block = re.sub("^/", "10.4.0.0/", policy.cluster_ipv4_cidr_block or "/14")
        policy.ClearField("create_subnetwork")
        policy.use_ip_aliases = not policy.use_routes
        self._drop_what_only_an_update_sets(cluster)
        cluster.release_channel.channel = cluster.release_channel.channel or cluster.release_channel.REGULAR
        if not cluster.locations:
            cluster.locations.extend([location] if location.count("-") == 2 else [f"{location}-{z}" for z in "abc"])
        for pool in cluster.node_pools:
            self._complete(pool, cluster)
        self.clusters[name] = cluster

        def finish():
            cluster.endpoint, authority = self.planes.start()
            cluster.master_auth.cluster_ca_certificate = b64encode(authority).decode()
            for part in (cluster, *cluster.node_pools):
                part.status = part.RUNNING

        return self.begin("CREATE_CLUSTER", name, finish, lambda: put(cluster, "status", cluster.ERROR))

    def _drop_what_only_an_update_sets(self, cluster):
        """Terraform follows a create with an update for each of these."""
        private = cluster.private_cluster_config
        if private.enable_private_endpoint and not (private.enable_private_nodes or private.master_ipv4_cidr_block):
            private.enable_private_endpoint = False
        cluster.addons_config.gce_persistent_disk_csi_driver_config.enabled = True
        cluster.ip_allocation_policy.ClearField("additional_pod_ranges_config")
        cluster.ip_allocation_policy.ClearField("additional_ip_ranges_configs")
        cluster.node_pool_auto_config.ClearField("linux_node_config")

    def upgrade_by_itself(self):
        """Start an automatic upgrade of the only cluster's control plane."""
        ((name, cluster),) = self.clusters.items()
        return self._changing("UPGRADE_MASTER", name, cluster, cluster, "current_master_version", VERSIONS[2])

    def delete_cluster(self, request):
        cluster = self._idle(request.name)
        if self.before_deleting:
            self.before_deleting()
        cluster.status = cluster.STOPPING
        return self.begin("DELETE_CLUSTER", request.name, lambda: self.vanish(request.name))

    def vanish(self, name):
        self.planes.stop(self.clusters.pop(name).endpoint)

    def update_cluster(self, request):
        cluster = self._idle(request.name)
        update, given = request.update, request.update.ListFields()
        names = {descriptor.name for descriptor, _ in given}
        if names <= self.ignored:
            return self.begin("UPDATE_CLUSTER", request.name)
        if names & _SERVICES:
            require(names == _SERVICES, "The logging and monitoring services change together.")  # Terraform
            cluster.logging_service = update.desired_logging_service
            cluster.monitoring_service = update.desired_monitoring_service
            return self.begin("UPDATE_CLUSTER", request.name)
        if names and names <= _POD_RANGES:
            ranges = cluster.ip_allocation_policy.additional_pod_ranges_config
            had, added = set(ranges.pod_range_names), set(update.additional_pod_ranges_config.pod_range_names)
            removed = set(update.removed_additional_pod_ranges_config.pod_range_names)
            require(removed <= had and not added & had, "Only new ranges are added, and only added ones removed.")
            kept = sorted((had | added) - removed)
            return self._changing("UPDATE_CLUSTER", request.name, cluster, ranges, "pod_range_names", kept)
        require(len(given) == 1, "Exactly one update can be applied to a cluster with each request.")
        ((descriptor, value),) = given
        if descriptor.name == "desired_locations":  # Terraform
            had, zones = set(cluster.locations), set(value)
            require(had <= zones or zones <= had, "Zones cannot be added and removed in one request.")
        if descriptor.name == "desired_k8s_beta_apis":  # Terraform
            apis = cluster.enable_k8s_beta_apis
            require(not set(value.enabled_apis) & set(apis.enabled_apis), "A beta API is enabled already.")
            enabled = [*apis.enabled_apis, *value.enabled_apis]
            return self._changing("UPDATE_CLUSTER", request.name, cluster, apis, "enabled_apis", enabled)
        if descriptor.name == "desired_additional_ip_ranges_config":
            policy, name = cluster.ip_allocation_policy, "additional_ip_ranges_configs"
            for config in value.additional_ip_ranges_configs:
                config.subnetwork = f"projects/acme/regions/r/subnetworks/{config.subnetwork.rpartition('/')[2]}"
            return self._changing("UPDATE_CLUSTER", request.name, cluster, policy, name, getattr(value, name))
        if descriptor.name == "desired_master_version":
            version = resolve(value, DEFAULT_VERSION)
            step = numbers(version)[1] - numbers(cluster.current_master_version)[1]
            require(step in (0, 1), "The control plane moves up by one minor version at a time.")
            return self._changing("UPGRADE_MASTER", request.name, cluster, cluster, "current_master_version", version)
        name = _CLUSTER_FIELDS.get(descriptor.name, descriptor.name.removeprefix("desired_"))
        parent, _, name = name.rpartition(".")
        owner = getattr(cluster, parent) if parent else cluster
        if name not in owner.DESCRIPTOR.fields_by_name:
            owner = cluster.network_config
        if name == "addons_config":
            require(not (cluster.network_policy.enabled and value.network_policy_config.disabled), "Policy is on.")
        return self._changing("UPDATE_CLUSTER", request.name, cluster, owner, name, value)

    def set_labels(self, request):
        cluster = self._idle(request.name)
        if request.label_fingerprint != cluster.label_fingerprint:
            raise Refusal(409, "ABORTED", "Labels could not be set due to fingerprint mismatch.")
        self._check_labels(request.resource_labels)
        cluster.label_fingerprint = f"v{next(self._ids)}"
        return self._changing("SET_LABELS", request.name, cluster, cluster, "resource_labels", request.resource_labels)

    def set_maintenance_policy(self, request):
        cluster, policy = self._idle(request.name), request.maintenance_policy
        if policy.resource_version != cluster.maintenance_policy.resource_version:
            raise Refusal(409, "ABORTED", "The maintenance policy has changed since it was read.")
        policy.resource_version = f"v{next(self._ids)}"
        return self._changing("SET_MAINTENANCE_POLICY", request.name, cluster, cluster, "maintenance_policy", policy)

    def set_network_policy(self, request):
        cluster, policy = self._idle(request.name), request.network_policy
        require(not (policy.enabled and cluster.addons_config.network_policy_config.disabled), "The add-on is off.")
        return self._changing("SET_NETWORK_POLICY", request.name, cluster, cluster, "network_policy", policy)

    def set_legacy_abac(self, request):
        cluster = self._idle(request.name)
        return self._changing("UPDATE_CLUSTER", request.name, cluster, cluster.legacy_abac, "enabled", request.enabled)

    def create_node_pool(self, request):
        cluster = self._idle(request.parent)
        require(not cluster.autopilot.enabled, "Autopilot node pools cannot be accessed or modified.")
        if any(pool.name == request.node_pool.name for pool in cluster.node_pools):
            raise Refusal(409, "ALREADY_EXISTS", f"Already exists: {request.node_pool.name}.")
        self._claim_pod_range(request.node_pool.network_config, cluster)
        self._complete(request.node_pool, cluster)
        cluster.node_pools.append(request.node_pool)
        pool = cluster.node_pools[-1]
        ends = (lambda status=status: put(pool, "status", status) for status in (pool.RUNNING, pool.ERROR))
        return self.begin("CREATE_NODE_POOL", f"{request.parent}/nodePools/{pool.name}", *ends)

    def _claim_pod_range(self, network, cluster):
        """`createPodRange` makes a new secondary range, whose name and addresses no other may have."""
        if network.create_pod_range:
            for other in (pool.network_config for pool in cluster.node_pools):
                require(not network.pod_range or network.pod_range != other.pod_range, "The Pod range exists.")
                block = network.pod_ipv4_cidr_block
                require(not block or block != other.pod_ipv4_cidr_block, "The Pod range overlaps with another.")
            number = next(self._ids)
            network.pod_range = network.pod_range or f"gke-pods-{number}"
            network.pod_ipv4_cidr_block = re.sub("^/", f"10.{number}.0.0/", network.pod_ipv4_cidr_block or "/14")

    def delete_node_pool(self, request):
        cluster, pool = self._idle_pool(request.name)
        self.drains.append((pool.name, pool.node_drain_config.respect_pdb_during_node_pool_deletion))
        pool.status = pool.STOPPING
        return self.begin("DELETE_NODE_POOL", request.name, lambda: cluster.node_pools.remove(pool))

    def update_node_pool(self, request):
        cluster, pool = self._idle_pool(request.name)
        require(request.node_version and request.image_type, "Node version and image type are required.")
        given = {descriptor.name: value for descriptor, value in request.ListFields()}
        given["version"] = resolve(given.pop("node_version"), cluster.current_master_version)
        given["image_type"] = given["image_type"].upper()
        require(numbers(given["version"]) <= numbers(cluster.current_master_version), "Nodes cannot pass the master.")
        repeated = {"name": request.name, "version": pool.version, "image_type": pool.config.image_type}
        changes = {name: value for name, value in given.items() if repeated.get(name) != value}
        require(len(changes) == 1 or (changes and changes.keys() <= _MACHINE), "Exactly one update can be applied.")

        def finish():
            for name, value in changes.items():
                owner = pool if name in pool.DESCRIPTOR.fields_by_name else pool.config
                put(owner, name, getattr(value, _WRAPPED[name]) if name in _WRAPPED else value)
            pool.status = pool.RUNNING

        pool.status = pool.RECONCILING
        return self.begin("UPGRADE_NODES", request.name, finish, lambda: put(pool, "status", pool.RUNNING))

    def set_node_pool_size(self, request):
        _, pool = self._idle_pool(request.name)
        return self.begin("SET_NODE_POOL_SIZE", request.name, lambda: self.resize(pool, request.node_count))

    def set_node_pool_autoscaling(self, request):
        _, pool = self._idle_pool(request.name)
        require(request.HasField("autoscaling"), "Autoscaling is required.")
        return self._changing("UPDATE_CLUSTER", request.name, pool, pool, "autoscaling", request.autoscaling)

    def set_node_pool_management(self, request):
        _, pool = self._idle_pool(request.name)
        return self._changing("SET_NODE_POOL_MANAGEMENT", request.name, pool, pool, "management", request.management)

    def _changing(self, type_, target, resource, owner, name, value):
        def finish():
            put(owner, name, value)
            resource.status = resource.RUNNING

        resource.status = resource.RECONCILING
        return self.begin(type_, target, finish, lambda: put(resource, "status", resource.RUNNING))

    def _check_labels(self, labels):
        for key, value in labels.items():
            require(re.fullmatch(r"[a-z][-_a-z0-9]{0,62}=[-_a-z0-9]{0,63}", f"{key}={value}"), f"Invalid label {key}.")

    def _complete(self, pool, cluster):
        """Fill in and respell, as GKE does."""
        require(re.fullmatch(r"[a-z]([-a-z0-9]{0,38}[a-z0-9])?", pool.name), "Node_pool.name is invalid.")
        config = pool.config
        pool.version = resolve(pool.version, cluster.current_master_version)
        require(numbers(pool.version) <= numbers(cluster.current_master_version), "Nodes cannot pass the master.")
        defaults = {"machineType": "e2-medium", "diskSizeGb": 100, "diskType": "pd-balanced"}
        defaults |= {"imageType": "COS_CONTAINERD", "serviceAccount": "default"}
        json_format.ParseDict(defaults | json_format.MessageToDict(config), config)
        config.image_type = config.image_type.upper()
        config.metadata.setdefault("disable-legacy-endpoints", "true")
        config.resource_labels["goog-gke-node-pool-provisioning-model"] = "spot" if config.spot else "on-demand"
        put(config, "oauth_scopes", sorted({*config.oauth_scopes, f"{SCOPES}/logging.write", f"{SCOPES}/monitoring"}))
        if not pool.HasField("management"):
            pool.management.auto_repair = pool.management.auto_upgrade = True
        if not pool.locations:
            pool.locations.extend(cluster.locations)
        pool.instance_group_urls.extend(
            f"https://www.googleapis.com/compute/v1/projects/{PROJECT_NUMBER}/zones/{zone}/instanceGroupManagers/"
            f"gke-{pool.name}-{next(self._ids)}-grp"
            for zone in pool.locations
        )
        self.resize(pool, pool.initial_node_count)
        pool.status = pool.PROVISIONING
