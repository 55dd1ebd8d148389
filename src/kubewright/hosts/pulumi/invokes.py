"""The functions behind Pulumi's older components, which register each object of the result by themselves."""

import msgspec

from kubewright.contracts.dialogue import Engine
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Notice
from kubewright.graph.identity import key_of
from kubewright.graph.kinds import CRD, is_namespaced
from kubewright.graph.nodes import Node, Options
from kubewright.graph.secrets import Redactor
from kubewright.graph.values import Json, Manifest, Secret, Value, dig
from kubewright.helm.hooks import HOOK, hooks_for
from kubewright.hosts.pulumi.inputs import KUSTOMIZE_AS_IN_PULUMI, other_provider
from kubewright.kube.definitions import apis_of
from kubewright.manifest.documents import read_manifests

_DEPLOYING_EVENTS = ("pre-install", "post-install", "pre-upgrade", "post-upgrade")
_REPOSITORY_OPTIONS = {
    "repo": "repo",
    "username": "username",
    "password": "password",
    "ca_file": "caFile",
    "cert_file": "certFile",
    "key_file": "keyFile",
}
"""Our name for each of the SDK's."""


async def objects_from(token: str, arguments: Manifest, options: Options, engine: Engine) -> list[Manifest] | None:
    """None where a preview does not know them."""
    match token:
        case "kubernetes:yaml:decode":
            documents = read_manifests(str(arguments.get("text", "")).encode(), "the YAML of a component")
            return in_namespace([document.manifest for document in documents], arguments.get("defaultNamespace"))
        case "kubernetes:kustomize:directory":
            inputs = {"directory": arguments["directory"], **KUSTOMIZE_AS_IN_PULUMI}
            return await engine.render(Node("directory", "kustomization", inputs, options))
        case "kubernetes:helm:template":
            given = msgspec.json.decode(arguments["jsonOpts"])
            objects = await engine.render(Node("chart", given["release_name"], _chart_inputs(given, engine), options))
            return objects and in_namespace(list(filter(_is_deployed, objects)), given.get("namespace"))
    if not token.startswith("kubernetes:"):
        raise other_provider(token)
    raise KubewrightError(f"the function {token} is not supported")


def _chart_inputs(given: Manifest, engine: Engine) -> Manifest:
    for name in ("api_versions", "kube_version", "include_test_hook_resources"):
        if given.get(name):
            engine.emit(_ignored_option(given["release_name"], name))
    fetching = given.get("fetch_opts") or {}
    chart = "/".join(filter(None, [given.get("repo"), given.get("chart")]))
    path = given.get("path") and (given["path"] if given["path"].startswith((".", "/")) else f"./{given['path']}")
    inputs = {
        "chart": path or chart,
        "version": given.get("version") or fetching.get("version"),
        "namespace": given.get("namespace") or "default",
        "values": _with_secrets_marked(given.get("values") or {}, engine.secrets),
        "skipCrds": given.get("skip_crd_rendering"),
        "includeHooks": True,
        "repositoryOpts": {
            ours: fetching[theirs] for theirs, ours in _REPOSITORY_OPTIONS.items() if fetching.get(theirs)
        },
        **{name: fetching.get(name) for name in ("devel", "verify", "keyring")},
    }
    return {name: value for name, value in inputs.items() if value}


def _ignored_option(chart: str, option: str) -> Notice:
    return Notice(f"the chart {chart} is rendered for the cluster as it is, without its option {option}", warning=True)


def _with_secrets_marked(value: Json, secrets: Redactor) -> Value:
    """The SDK drops the marks when it writes the options as JSON."""
    if isinstance(value, dict):
        return {name: _with_secrets_marked(item, secrets) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_secrets_marked(item, secrets) for item in value]
    return Secret(value) if isinstance(value, str) and secrets.finds(value) else value


def _is_deployed(manifest: Manifest) -> bool:
    """Here a hook is an ordinary object. One that is meant for a delete or a rollback must not run now."""
    is_hook = dig(manifest, "metadata", "annotations", HOOK) is not None
    return not is_hook or any(hooks_for(event, [manifest]) for event in _DEPLOYING_EVENTS)


def in_namespace(objects: list[Manifest], namespace: Value) -> list[Manifest]:
    """Programs look a component's objects up by namespace and name."""
    crds = (manifest for manifest in objects if key_of(manifest).group_kind == CRD)
    scopes = {(api.group, api.kind): api.namespaced for crd in crds for api in apis_of(crd)}

    def placed(manifest: Manifest) -> Manifest:
        key = key_of(manifest)
        if not namespace or key.namespace or scopes.get(key.group_kind, is_namespaced(*key.group_kind)) is False:
            return manifest
        return manifest | {"metadata": manifest["metadata"] | {"namespace": namespace}}

    return list(map(placed, objects))
