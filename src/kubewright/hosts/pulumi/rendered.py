"""The objects of a provider with `renderYamlToDirectory`, which become files and reach no cluster."""

from copy import deepcopy
from dataclasses import replace
from hashlib import sha256

import msgspec

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import key_of
from kubewright.graph.kinds import RESTART_ANNOTATION, pod_template
from kubewright.graph.nodes import Node, Options
from kubewright.graph.values import Call, Json, Manifest, Secret, Value, dig
from kubewright.helm.hooks import HOOK, hooks_for
from kubewright.hosts.pulumi.invokes import in_namespace
from kubewright.hosts.pulumi.names import child_name
from kubewright.hosts.pulumi.values import revealed, with_parts_secret


def file_node(node: Node, directory: Value, manifest: Manifest, cited: list[Manifest]) -> Node:
    """`cited` has the ConfigMaps and Secrets that the object uses, and that Pulumi would rename with each change."""
    inputs = {"kind": manifest["kind"], "directory": directory, "manifest": _rolling_with(manifest, cited)}
    given = node.options
    options = Options(protect=given.protect, retain_on_delete=given.retain_on_delete, adopt=given.adopt)
    return replace(node, type="file", inputs=inputs, options=options)


def _rolling_with(manifest: Manifest, cited: list[Manifest]) -> Manifest:
    """Put a digest of their content on the Pod template, so that a change to it rolls the Pods."""
    if not (cited and isinstance(manifest["metadata"], dict)):
        return manifest
    manifest = deepcopy(manifest)
    if (template := pod_template(key_of(manifest), manifest)) is not None:
        contents = [[found.get(field) for field in ("data", "stringData", "binaryData")] for found in cited]
        metadata = template["metadata"] = with_parts_secret(template.get("metadata") or {})
        annotations = with_parts_secret(dig(metadata, "annotations") or {})
        if isinstance(metadata, dict) and isinstance(annotations, dict):  # Else they are unknown, and so is the file.
            metadata["annotations"] = annotations | {RESTART_ANNOTATION: Call(_digest, (contents,))}
    return manifest


def _digest(contents: Json) -> str:
    return sha256(msgspec.json.encode(contents, order="sorted")).hexdigest()


def with_data_secret(manifest: Manifest) -> Manifest:
    """The program is told that a Secret's data is secret, as it would be of a live one."""
    is_secret = (manifest["apiVersion"], manifest["kind"]) == ("v1", "Secret")
    return {
        name: Secret(value) if is_secret and name in ("data", "stringData") else value
        for name, value in manifest.items()
    }


def objects_of(component: Node, manifests: list[Manifest], namespace: Value) -> list[Node]:
    """A node for each of the component's objects that is written. `namespace` is its provider's."""
    inputs, nodes = component.inputs, []
    for manifest in manifests:
        if not _is_written(manifest, with_hooks=bool(inputs.get("includeHooks"))):
            continue
        options = component.options
        for transform in options.transforms:
            manifest, options = transform(manifest, options) or (manifest, options)
        nodes.append(replace(component, type="object", inputs=manifest, options=options))
    placed = in_namespace([node.inputs for node in nodes], revealed(inputs.get("namespace")) or namespace)
    return [
        replace(node, name=child_name(component.name, key_of(manifest)), inputs=manifest)
        for node, manifest in zip(nodes, placed, strict=True)
    ]


def _is_written(manifest: Manifest, *, with_hooks: bool) -> bool:
    """As in Pulumi, a chart's hooks are written only with `includeHooks`, and its tests never."""
    if dig(manifest, "metadata", "annotations", HOOK) is None:
        return True
    return with_hooks and not any(hooks_for(event, [manifest]) for event in ("test", "test-success"))


def release_cannot_be_rendered() -> KubewrightError:
    return KubewrightError(
        "a Release is installed in a cluster, but its provider has renderYamlToDirectory",
        remedy="Make it a helm.sh/v4 Chart to have its objects written, or give it another provider.",
    )
