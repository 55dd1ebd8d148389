"""How GKE changes each field. Changes are made in the order of these tables; a field that is in none cannot change."""

from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from kubewright.graph.values import Manifest


class ApiCall(Struct):
    method: str
    """The name of a method of Google's client."""
    layers: list[Manifest]
    """The request. Each layer overwrites the scalars, lists and maps that it has."""


class ListUpdate(Enum):
    """How a request takes a new list."""

    WHOLE = auto()
    ADD_THEN_REMOVE = auto()
    """It takes the whole list, but one request may not both add and remove items."""
    DIFFERENCE = auto()
    """It takes only the new items, and the removed ones in another field."""


class Rule(Struct, frozen=True):
    method: str | None
    """None means that the cluster or pool is replaced."""
    field: str = ""
    """Where the request takes the value."""
    resets: bool = False
    """A value that the program no longer declares is cleared. Otherwise it stays, as only GKE knows the default."""
    group: str = ""
    """Changes in one group share a call. For example, some machine types need certain disks."""
    repeats: dict[str, str] = {}
    """Other fields that the request must have, each with the live field that fills it."""
    one_way: bool = False
    """What is turned on cannot be turned off."""
    list_update: ListUpdate = ListUpdate.WHOLE
    removal_field: str = ""


REPLACE = Rule(None)
_REPLACE_IF_REMOVED = Rule(None, resets=True)

REPEATED = {
    "set_labels": {"labelFingerprint": "labelFingerprint"},
    "set_maintenance_policy": {"maintenancePolicy.resourceVersion": "maintenancePolicy.resourceVersion"},
    "update_node_pool": {"nodeVersion": "version", "imageType": "config.imageType"},
}
"""The `repeats` of every rule with that method."""

_SERVICES = {"update.desiredLoggingService": "loggingService", "update.desiredMonitoringService": "monitoringService"}


def _update(field: str, *, resets: bool = False) -> Rule:
    return Rule("update_cluster", f"update.{field}", resets)


def _desired(parent: str, names: str) -> dict[str, Rule]:
    """Fields `x` that ClusterUpdate takes as `desiredX`."""
    return {f"{parent}{name}": _update(f"desired{name[0].upper()}{name[1:]}") for name in names.split()}


def _pool_fields(parent: str, names: str, *, resets: bool = False, group: str = "") -> dict[str, Rule]:
    """Fields that UpdateNodePoolRequest takes under their own name."""
    return {f"{parent}{name}": Rule("update_node_pool", name, resets, group) for name in names.split()}


def _each(parent: str, names: str, rule: Rule = REPLACE) -> dict[str, Rule]:
    return {f"{parent}{name}": rule for name in names.split()}


CLUSTER_RULES = {
    "resourceLabels": Rule("set_labels", "resourceLabels", resets=True),
    "releaseChannel": _update("desiredReleaseChannel"),
    "initialClusterVersion": replace(
        _update("desiredMasterVersion"),
        group="upgrade",
        repeats={"update.desiredRollbackSafeUpgrade": "rollbackSafeUpgrade"},
    ),
    "rollbackSafeUpgrade": replace(_update("desiredRollbackSafeUpgrade"), group="upgrade"),
    # It follows the upgrade, because GKE checks a maintenance exclusion against the cluster's version.
    "maintenancePolicy": Rule("set_maintenance_policy", "maintenancePolicy", resets=True),
    "locations": replace(_update("desiredLocations"), list_update=ListUpdate.ADD_THEN_REMOVE),
    "loggingService": replace(_update("desiredLoggingService"), group="services", repeats=_SERVICES),
    "monitoringService": replace(_update("desiredMonitoringService"), group="services", repeats=_SERVICES),
    **_desired(
        "",
        """addonsConfig loggingConfig monitoringConfig workloadIdentityConfig
        controlPlaneEndpointsConfig masterAuthorizedNetworksConfig binaryAuthorization resourceUsageExportConfig
        authenticatorGroupsConfig databaseEncryption verticalPodAutoscaling shieldedNodes meshCertificates
        costManagementConfig notificationConfig identityServiceConfig podAutoscaling fleet securityPostureConfig
        enterpriseConfig secretManagerConfig compliancePostureConfig userManagedKeysConfig rbacBindingConfig
        anonymousAuthenticationConfig secretSyncConfig managedOpentelemetryConfig controlPlaneEgress
        managedMachineLearningDiagnosticsConfig nodeCreationConfig""",
    ),
    "networkPolicy": Rule("set_network_policy", "networkPolicy", resets=True),
    "legacyAbac.enabled": Rule("set_legacy_abac", "enabled", resets=True),
    "autoscaling": _update("desiredClusterAutoscaling"),
    "enableK8sBetaApis.enabledApis": replace(
        _update("desiredK8sBetaApis.enabledApis"), one_way=True, list_update=ListUpdate.DIFFERENCE
    ),
    "gkeAutoUpgradeConfig": _update("gkeAutoUpgradeConfig"),
    **_desired(
        "networkConfig.",
        """defaultSnatStatus privateIpv6GoogleAccess dnsConfig serviceExternalIpsConfig gatewayApiConfig
        enableMultiNetworking networkPerformanceConfig inTransitEncryptionConfig
        enableCiliumClusterwideNetworkPolicy defaultEnablePrivateNodes disableL4LbFirewallReconciliation""",
    ),
    "networkConfig.enableIntraNodeVisibility": _update("desiredIntraNodeVisibilityConfig.enabled"),
    "networkConfig.enableL4ilbSubsetting": replace(_update("desiredL4ilbSubsettingConfig.enabled"), one_way=True),
    "networkConfig.enableFqdnNetworkPolicy": replace(_update("desiredEnableFqdnNetworkPolicy"), one_way=True),
    "ipAllocationPolicy.additionalPodRangesConfig.podRangeNames": replace(
        _update("additionalPodRangesConfig.podRangeNames", resets=True),
        list_update=ListUpdate.DIFFERENCE,
        removal_field="update.removedAdditionalPodRangesConfig.podRangeNames",
    ),
    "ipAllocationPolicy.additionalIpRangesConfigs": _update(
        "desiredAdditionalIpRangesConfig.additionalIpRangesConfigs", resets=True
    ),
    **_desired("ipAllocationPolicy.", "stackType autoIpamConfig networkTierConfig"),
    "privateClusterConfig.enablePrivateEndpoint": _update("desiredEnablePrivateEndpoint"),
    "privateClusterConfig.enablePrivateNodes": _update("desiredDefaultEnablePrivateNodes"),
    "privateClusterConfig.masterGlobalAccessConfig": _update("desiredPrivateClusterConfig.masterGlobalAccessConfig"),
    "autopilot.workloadPolicyConfig": _update("desiredAutopilotWorkloadPolicyConfig"),
    "autopilot.privilegedAdmissionConfig": _update("desiredPrivilegedAdmissionConfig"),
    "autopilot.clusterPolicyConfig": _update("desiredAutopilotClusterPolicyConfig"),
    **_desired("nodePoolDefaults.nodeConfigDefaults.", "gcfsConfig containerdConfig nodeKubeletConfig"),
    "nodePoolDefaults.nodeConfigDefaults.loggingConfig": _update("desiredNodePoolLoggingConfig"),
    "nodePoolAutoConfig.networkTags": _update("desiredNodePoolAutoConfigNetworkTags", resets=True),
    "nodePoolAutoConfig.resourceManagerTags": _update("desiredNodePoolAutoConfigResourceManagerTags", resets=True),
    "nodePoolAutoConfig.nodeKubeletConfig": _update("desiredNodePoolAutoConfigKubeletConfig"),
    "nodePoolAutoConfig.linuxNodeConfig": _update("desiredNodePoolAutoConfigLinuxNodeConfig"),
    **_each(
        "",
        """description network subnetwork clusterIpv4Cidr autopilot.enabled enableKubernetesAlpha
        alphaClusterFeatureGates defaultMaxPodsConstraint networkConfig.datapathProvider confidentialNodes
        masterAuth.clientCertificateConfig privateClusterConfig.masterIpv4CidrBlock
        privateClusterConfig.privateEndpointSubnetwork""",
    ),
    **_each(
        "ipAllocationPolicy.",
        """useIpAliases useRoutes createSubnetwork subnetworkName clusterIpv4Cidr nodeIpv4Cidr servicesIpv4Cidr
        clusterSecondaryRangeName servicesSecondaryRangeName clusterIpv4CidrBlock nodeIpv4CidrBlock
        servicesIpv4CidrBlock podCidrOverprovisionConfig""",
    ),
}

POOL_RULES = {
    "upgradeSettings": Rule("update_node_pool", "upgradeSettings"),
    "management": Rule("set_node_pool_management", "management"),
    "autoscaling": Rule("set_node_pool_autoscaling", "autoscaling", resets=True),
    **_each("", "nodeCount initialNodeCount", Rule("set_node_pool_size", "nodeCount")),
    **_pool_fields("", "locations nodeDrainConfig maintenancePolicy queuedProvisioning"),
    "version": Rule("update_node_pool", "nodeVersion"),
    **_pool_fields("config.", "machineType diskType diskSizeGb bootDisk storagePools", group="machine"),
    **_pool_fields("config.", "imageType", group="image"),
    **_pool_fields("config.nodeImageConfig.", "image imageProject", group="image"),
    **_pool_fields(
        "config.",
        """workloadMetadataConfig linuxNodeConfig kubeletConfig gcfsConfig confidentialNodes gvnic fastSocket
        loggingConfig windowsNodeConfig containerdConfig maxRunDuration flexStart consolidationDelay taintConfig""",
    ),
    **_pool_fields("config.", "resourceManagerTags", resets=True),
    "config.labels": Rule("update_node_pool", "labels.labels", resets=True),
    "config.resourceLabels": Rule("update_node_pool", "resourceLabels.labels", resets=True),
    "config.taints": Rule("update_node_pool", "taints.taints", resets=True),
    "config.tags": Rule("update_node_pool", "tags.tags", resets=True),
    "networkConfig.enablePrivateNodes": Rule("update_node_pool", "nodeNetworkConfig.enablePrivateNodes"),
    "networkConfig.networkPerformanceConfig": Rule("update_node_pool", "nodeNetworkConfig.networkPerformanceConfig"),
    **_each("", "maxPodsConstraint placementPolicy"),
    **_each(
        "networkConfig.",
        """createPodRange podRange podIpv4CidrBlock podCidrOverprovisionConfig additionalNodeNetworkConfigs
        additionalPodNetworkConfigs subnetwork""",
    ),
    **_each(
        "config.",
        """serviceAccount oauthScopes minCpuPlatform shieldedInstanceConfig bootDiskKmsKey sandboxConfig nodeGroup
        reservationAffinity advancedMachineFeatures localNvmeSsdBlockConfig ephemeralStorageLocalSsdConfig
        soleTenantConfig enableConfidentialStorage secondaryBootDisks localSsdEncryptionMode""",
    ),
    **_each("config.", "metadata spot preemptible localSsdCount accelerators", _REPLACE_IF_REMOVED),
}
