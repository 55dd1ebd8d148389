"""For a Pulumi program that is kept: what its stack's export says that Pulumi chose."""

from pathlib import Path

import msgspec

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.values import dig
from kubewright.hosts.yaml.pulumi import RANDOM_INPUTS
from kubewright.importer.pulumi import RELEASE, PulumiResource, StackExport
from kubewright.project.pulumi_pins import Pins, pins_file, within_stack
from kubewright.project.stacks import check_name


def pins_of(export: StackExport) -> tuple[str, Pins, list[str]]:
    """Return the stack's name, its pins, and the types that no run here can take over."""
    resources = [resource for resource in export.deployment.resources or () if not resource.delete]
    if not resources:
        raise KubewrightError("the export has no resources", remedy="Give what `pulumi stack export` printed.")
    pins, foreign = Pins(), set()
    for resource in resources:
        key, kind = within_stack(resource.urn), resource.type.rpartition(":")[2]
        if not resource.custom or resource.external or resource.type.startswith("pulumi:"):
            continue
        if resource.type.startswith("kubernetes:"):
            if _may_be_named_by_pulumi(resource):
                pins.names[key] = resource.id.rpartition("/")[2]
        elif not (resource.type.startswith("random:") and kind in RANDOM_INPUTS):
            foreign.add(resource.type)
        elif kind in ("RandomId", "RandomUuid"):
            pins.values[key] = resource.id
        elif kind == "RandomPet":
            prefix, separator = resource.outputs.get("prefix"), resource.outputs.get("separator", "-")
            pins.values[key] = resource.id.removeprefix(f"{prefix}{separator}") if prefix else resource.id
        elif kind == "RandomString" and isinstance(result := resource.outputs.get("result"), str):
            pins.values[key] = result
        else:
            name = key.partition("::")[2]
            pins.secrets[key] = f"{name}-{len(pins.secrets)}" if name in pins.secrets.values() else name
    stack = resources[0].urn.removeprefix("urn:pulumi:").partition("::")[0]
    return check_name(stack, "stack"), pins, sorted(foreign)


def _may_be_named_by_pulumi(resource: PulumiResource) -> bool:
    """Secret metadata hides whether it was. A pin does nothing for an object that the program names."""
    metadata = resource.inputs.get("metadata")
    annotations = dig(metadata, "annotations") or {}
    is_hidden = not isinstance(dig(metadata, "name"), str) or "ciphertext" in annotations or "plaintext" in annotations
    return resource.type == RELEASE or is_hidden or "pulumi.com/autonamed" in annotations


def write_pins(directory: Path, stack: str, pins: Pins) -> Path:
    path = pins_file(directory, stack)
    try:
        with path.open("xb") as file:
            file.write(msgspec.json.format(msgspec.json.encode(pins, order="sorted")) + b"\n")
    except FileExistsError:
        remedy = "It holds the names of an earlier import. Delete it to import the stack again."
        raise KubewrightError("the file exists already", remedy=remedy, source=Source(str(path))) from None
    except OSError as error:
        raise KubewrightError(f"cannot be written: {error.strerror}", source=Source(str(path))) from None
    return path
