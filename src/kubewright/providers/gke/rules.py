"""How GKE changes each field. Changes are made in the order of these tables; a field that is in none cannot change."""

from msgspec import Struct

from kubewright.graph.values import Manifest


class Call(Struct):
    method: str
    """Of Google's client."""
    layers: list[Manifest]
    """The request. Each layer overwrites the scalars, lists and maps that it has."""


class Rule(Struct, frozen=True):
    method: str | None
    """None: the cluster or pool is replaced."""
    field: str = ""
    """Where the request takes the value."""
    resets: bool = False
    """What the program stops giving is cleared. Elsewhere it stays, as only GKE knows the defaults."""
    together: bool = False
    """Shares one call with the others so marked: some machine types need certain disks."""


REPLACE = Rule(None)
_REPLACE_IF_REMOVED = Rule(None, resets=True)

CARRIED = {
    "set_labels": {"labelFingerprint": "labelFingerprint"},
    "set_maintenance_policy": {"maintenancePolicy.resourceVersion": "maintenancePolicy.resourceVersion"},
    "update_node_pool": {"nodeVersion": "version", "imageType": "config.imageType"},
}
"""What a request must repeat: its field, and the live one that fills it."""


def _update(field: str, *, resets: bool = False) -> Rule:
    return Rule("update_cluster", f"update.{field}", resets)


def _desired(parent: str, names: str) -> dict[str, Rule]:
    """Fields `x` that ClusterUpdate takes as `desiredX`."""
    return {f"{parent}{name}": _update(f"desired{name[0].upper()}{name[1:]}") for name in names.split()}


def _same(parent: str, names: str, *, resets: bool = False, together: bool = False) -> dict[str, Rule]:
    """Fields that UpdateNodePoolRequest takes under their own name."""
    return {f"{parent}{name}": Rule("update_node_pool", name, resets, together) for name in names.split()}


def _all(parent: str, names: str, rule: Rule = REPLACE) -> dict[str, Rule]:
    return {f"{parent}{name}": rule for name in names.split()}


CLUSTER_RULES = {
    "resourceLabels": Rule("set_labels", "resourceLabels", resets=True),
    "maintenancePolicy": Rule("set_maintenance_policy", "maintenancePolicy", resets=True),
    "releaseChannel": _update("desiredReleaseChannel"),
    "rollbackSafeUpgrade": _update("desiredRollbackSafeUpgrade"),
    "initialClusterVersion": _update("desiredMasterVersion"),
    **_desired(
        "",
        """locations addonsConfig loggingService monitoringService loggingConfig monitoringConfig workloadIdentityConfig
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
    "enableK8sBetaApis": _update("desiredK8sBetaApis"),
    "gkeAutoUpgradeConfig": _update("gkeAutoUpgradeConfig"),
    **_desired(
        "networkConfig.",
        """defaultSnatStatus privateIpv6GoogleAccess dnsConfig serviceExternalIpsConfig gatewayApiConfig
        enableMultiNetworking networkPerformanceConfig enableFqdnNetworkPolicy inTransitEncryptionConfig
        enableCiliumClusterwideNetworkPolicy defaultEnablePrivateNodes disableL4LbFirewallReconciliation""",
    ),
    "networkConfig.enableIntraNodeVisibility": _update("desiredIntraNodeVisibilityConfig.enabled"),
    "networkConfig.enableL4ilbSubsetting": _update("desiredL4ilbSubsettingConfig.enabled"),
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
    **_all(
        "",
        """description network subnetwork clusterIpv4Cidr autopilot.enabled enableKubernetesAlpha
        alphaClusterFeatureGates defaultMaxPodsConstraint networkConfig.datapathProvider confidentialNodes
        masterAuth.clientCertificateConfig privateClusterConfig.masterIpv4CidrBlock
        privateClusterConfig.privateEndpointSubnetwork""",
    ),
    **_all(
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
    **_all("", "nodeCount initialNodeCount", Rule("set_node_pool_size", "nodeCount")),
    **_same("", "locations nodeDrainConfig maintenancePolicy queuedProvisioning"),
    "version": Rule("update_node_pool", "nodeVersion"),
    **_same("config.", "machineType diskType diskSizeGb bootDisk storagePools", together=True),
    **_same(
        "config.",
        """imageType workloadMetadataConfig linuxNodeConfig kubeletConfig gcfsConfig confidentialNodes gvnic fastSocket
        loggingConfig windowsNodeConfig containerdConfig maxRunDuration flexStart consolidationDelay taintConfig""",
    ),
    **_same("config.", "resourceManagerTags", resets=True),
    "config.labels": Rule("update_node_pool", "labels.labels", resets=True),
    "config.resourceLabels": Rule("update_node_pool", "resourceLabels.labels", resets=True),
    "config.taints": Rule("update_node_pool", "taints.taints", resets=True),
    "config.tags": Rule("update_node_pool", "tags.tags", resets=True),
    "networkConfig.enablePrivateNodes": Rule("update_node_pool", "nodeNetworkConfig.enablePrivateNodes"),
    "networkConfig.networkPerformanceConfig": Rule("update_node_pool", "nodeNetworkConfig.networkPerformanceConfig"),
    **_all("", "maxPodsConstraint placementPolicy"),
    **_all(
        "networkConfig.",
        """createPodRange podRange podIpv4CidrBlock podCidrOverprovisionConfig additionalNodeNetworkConfigs
        additionalPodNetworkConfigs subnetwork""",
    ),
    **_all(
        "config.",
        """serviceAccount oauthScopes minCpuPlatform shieldedInstanceConfig bootDiskKmsKey sandboxConfig nodeGroup
        reservationAffinity advancedMachineFeatures localNvmeSsdBlockConfig ephemeralStorageLocalSsdConfig
        soleTenantConfig enableConfidentialStorage secondaryBootDisks localSsdEncryptionMode""",
    ),
    **_all("config.", "metadata spot preemptible localSsdCount accelerators", _REPLACE_IF_REMOVED),
}
