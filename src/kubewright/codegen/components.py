"""The model of components and clusters, from which the Go and TypeScript SDKs get their types."""

from kubewright.codegen.model import JSON, STRING, Field, Kind, ListOf, MapOf, Named, Package, Scalar, Shape, Type

PATH = "components"
COMPONENT_TYPES = frozenset({"group", "configFile", "configGroup", "directory", "chart", "release"})
"""The node types that contain objects."""
CLUSTER_TYPES = frozenset({"cluster", "gkeCluster"})

_FLAG, _INTEGER, _STRINGS = Scalar("boolean"), Scalar("integer"), ListOf(STRING)


def _fields(type_: Type, names: str) -> tuple[Field, ...]:
    return tuple(Field(name, type_) for name in names.split())


_HELM = (
    Field("chart", STRING, required=True, doc="A folder, an archive, a URL, repo/name or oci://..."),
    Field("name", STRING, doc="The release's name, if not the name in the program."),
    Field("values", MapOf(JSON)),
    Field("valueYamlFiles", _STRINGS),
    Field("repositoryOpts", Named(PATH, "Repository")),
    Field("postRenderer", Named(PATH, "PostRenderer")),
    *_fields(STRING, "version namespace keyring"),
    *_fields(_FLAG, "devel dependencyUpdate verify plainHttp skipCrds skipAwait"),
)
_RELEASE = (
    *_HELM,
    Field("timeout", _INTEGER, doc="In seconds."),
    Field("maxHistory", _INTEGER),
    *_fields(STRING, "description postrender"),
    *_fields(_FLAG, "createNamespace lint atomic cleanupOnFail forceUpdate recreatePods replace resetValues"),
    *_fields(_FLAG, "reuseValues waitForJobs disableCRDHooks disableWebhooks disableOpenapiValidation"),
    Field("renderSubchartNotes", _FLAG),
    Field("status", JSON, read_only=True),
)
_CLUSTER = (
    Field("kubeconfig", STRING, doc="A path, or the file's text."),
    Field("context", STRING),
    Field("namespace", STRING, doc="For objects that name none."),
)
_CONFIG_GROUP = (
    Field("files", _STRINGS, doc="Files, folders, globs and URLs."),
    Field("yaml", STRING),
    Field("objs", ListOf(JSON)),
)
_DIRECTORY = (
    Field("directory", STRING, required=True, doc="A folder or a git URL."),
    Field("namespace", STRING),
    Field("enablePlugins", _FLAG, doc="Lets the kustomization run programs."),
)
_CUSTOM = (
    Field("apiVersion", STRING, required=True),
    Field("kind", STRING, required=True),
    Field("metadata", Named(PATH, "Metadata")),
    *_fields(JSON, "spec status"),
)
_METADATA = (
    *_fields(STRING, "name namespace uid"),
    *_fields(MapOf(STRING), "labels annotations"),
    Field("generation", _INTEGER),
)
_GENERATED = (
    Field("rotation", JSON, doc="Changing this generates a new value."),
    Field("renamedFrom", STRING, doc="The former name, whose value it takes over."),
)
_PASSWORD = (
    Field("length", _INTEGER, doc="By default 32."),
    Field("alphabet", STRING, doc="By default, letters and digits."),
    Field("minimums", MapOf(_INTEGER), doc="Maps sets of characters to their least counts."),
    Field("secret", _FLAG, doc="If false, it is shown and can be part of a name."),
    Field("initial", STRING, doc="Used in place of the first generated value."),
    *_GENERATED,
    Field("value", STRING, read_only=True),
)
_CERTIFICATE = (
    *_fields(_STRINGS, "dnsNames ipAddresses"),
    Field("days", _INTEGER, doc="By default 365, or 3650 for an authority."),
    Field("isCA", _FLAG),
    Field("issuer", JSON, doc="A Certificate that is an authority, or a cert and a key. With none, it signs itself."),
    *_GENERATED,
    Field("cert", STRING, read_only=True, doc="The certificate, followed by any intermediate authorities."),
    Field("key", STRING, read_only=True),
    Field("ca", STRING, read_only=True, doc="The root certificate, which a peer must trust."),
)

_NODES = {
    "chart": Shape("Chart", _HELM, doc="A chart's objects, planned and applied like any others. Its hooks run."),
    "release": Shape("Release", _RELEASE, doc="A release that Helm itself installs and lists."),
    "cluster": Shape("Cluster", _CLUSTER, doc="Another kubeconfig or context, for the cluster option."),
    "configFile": Shape("ConfigFile", (Field("file", STRING, required=True),), doc="The objects in one file or URL."),
    "configGroup": Shape("ConfigGroup", _CONFIG_GROUP, doc="The objects in any mix of files, YAML text and values."),
    "directory": Shape("Directory", _DIRECTORY, doc="The objects that a kustomization builds."),
    "password": Shape(
        "Password", _PASSWORD, doc="A random string that is generated once, kept in the vault, and masked."
    ),
    "certificate": Shape("Certificate", _CERTIFICATE, doc="A certificate and its key, which up renews in time."),
    "object": Shape("CustomResource", _CUSTOM, open=True, doc="An object of any apiVersion and kind."),
}
_PARTS = (
    Shape("Metadata", _METADATA, open=True),
    Shape("Repository", _fields(STRING, "repo username password caFile certFile keyFile")),
    Shape("PostRenderer", (Field("command", STRING, required=True), Field("args", _STRINGS))),
)

PACKAGE = Package(
    PATH,
    "",
    (*_NODES.values(), *_PARTS),
    tuple(Kind("", shape.name, False, "", node_type) for node_type, shape in _NODES.items()),
)
