"""What a test gives a program in place of a cluster: live fields, other stacks' outputs, and stand-ins."""

from collections.abc import Mapping
from copy import deepcopy

from kubewright.contracts.steps import Resource
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.evaluate import Evaluated, locate
from kubewright.engine.resolve.other_stacks import OtherStack, Reference
from kubewright.engine.resolve.tree import label
from kubewright.graph.errors import KubewrightError, did_you_mean, raise_all
from kubewright.graph.identity import group_of
from kubewright.graph.kinds import is_namespaced
from kubewright.graph.values import UNKNOWN, Json, Manifest, Path, dig


class Supplies:
    def __init__(self, stack: str, live: Mapping[str, Manifest], stacks: Mapping[str, Mapping[str, Json]]) -> None:
        """`live` is by `Kind/name` or `Kind/namespace/name`, and `stacks` by `project` or `project/stack`."""
        for argument, given in (("live", live), ("stacks", stacks)):
            if not (isinstance(given, Mapping) and all(isinstance(fields, Mapping) for fields in given.values())):
                raise KubewrightError(f"`{argument}` takes a mapping of names to mappings")
        self._stack = stack
        self._live = {name: deepcopy(dict(fields)) for name, fields in live.items()}
        self._stacks = {name: deepcopy(dict(outputs)) for name, outputs in stacks.items()}
        self._asked_live: set[str] = set()
        self._asked_stacks: set[str] = set()
        self.skips_unknown_inputs = False
        """Whether a generated value gets its stand-in although an input, such as an address, is not known."""
        self.waiting: dict[int, tuple[Manifest, Manifest]] = {}
        """By node: its inputs as far as they are known, and the fields that it is given."""

    def stand_for(self, catalog: Catalog, index: int, inputs: Evaluated, namespace: str) -> bool:
        """Give the node what the test has for it, and return whether that is all that the node stands for."""
        node, registry, declared = catalog.tree.nodes[index], catalog.registry, inputs.value
        if registry.is_generated(node.type):
            return self._stand_in(catalog, index, inputs)
        if node.type == "child" and node.parent is not None:
            parent = catalog.tree.nodes[node.parent]
            if not registry.installs_objects(parent.type):
                return False
            of_parent = catalog.evaluate(dig(parent.inputs, "namespace")).value or namespace
            own_namespace, _, name = declared["name"].rpartition("/")
            wanted = {"apiVersion": declared["apiVersion"], "kind": declared["kind"], "metadata": {"name": name}}
            return self._read(catalog, index, wanted, own_namespace or of_parent)
        if node.type == "read":
            return not inputs.needs and self._read(catalog, index, declared, namespace)
        if node.type in registry.resources:
            place = dig(declared, "metadata") if registry.takes_manifest(node.type) else declared
            kind, name = label(node), dig(place, "name") or node.name
            if live := self._find(kind, dig(place, "namespace") or namespace, name):
                self.waiting[index] = declared, live
        return False

    def _stand_in(self, catalog: Catalog, index: int, inputs: Evaluated) -> bool:
        nodes, registry = catalog.tree.nodes, catalog.registry
        awaits_issuer = any(registry.is_generated(nodes[need.node].type) for need in inputs.needs)
        if inputs.needs and (awaits_issuer or not self.skips_unknown_inputs):
            return False
        node = nodes[index]
        known = {name: value for name, value in inputs.value.items() if UNKNOWN not in str(value)}
        given = self._find(label(node), "", node.name) or {}
        catalog.read[index] = Evaluated(registry.generator(node.type).stand_in(node.name, known) | given)
        return True

    def _read(self, catalog: Catalog, index: int, wanted: Manifest, namespace: str) -> bool:
        kind, name = wanted["kind"], dig(wanted, "metadata", "name") or catalog.tree.nodes[index].name
        metadata = {"name": name}
        if is_namespaced(group_of(wanted["apiVersion"], kind), kind) is not False:
            metadata["namespace"] = dig(wanted, "metadata", "namespace") or namespace
        if (live := self._find(kind, metadata.get("namespace", ""), name)) is None:
            return False
        catalog.read[index] = Evaluated(_overlay(wanted | {"metadata": metadata}, live))
        return True

    def field_of(self, resource: Resource, path: Path) -> Evaluated | None:
        """None where the test says nothing of this path."""
        key = resource.key
        return _field(resource.body, self._find(key.kind, key.namespace, key.name) or {}, path)

    def field_of_waiting(self, index: int, path: Path) -> Evaluated | None:
        return _field(*self.waiting[index], path) if index in self.waiting else None

    def other_stack(self, name: str, inputs: Manifest) -> OtherStack | None:
        reference = Reference.of(name, inputs, self._stack)
        spellings = [str(reference), reference.project]
        self._asked_stacks.update(spellings)
        outputs = next((self._stacks[text] for text in spellings if text in self._stacks), None)
        return None if outputs is None else OtherStack(str(reference), outputs)

    def require_all_used(self, catalog: Catalog) -> None:
        """A misspelled name would leave values unknown, and a test could pass for that reason."""
        for key in catalog.resources:
            self._find(key.kind, key.namespace, key.name)
        raise_all(
            [*_unused("live", self._live, self._asked_live), *_unused("stacks", self._stacks, self._asked_stacks)]
        )

    def _find(self, kind: str, namespace: str, name: str) -> Manifest | None:
        spellings = [f"{kind}/{namespace}/{name}", f"{kind}/{name}"] if namespace else [f"{kind}/{name}"]
        self._asked_live.update(spellings)
        return next((self._live[text] for text in spellings if text in self._live), None)


def _unused(argument: str, given: Mapping[str, Json], asked: set[str]) -> list[KubewrightError]:
    return [
        KubewrightError(
            f"`{argument}` has {name}, which the program neither declares nor reads", remedy=did_you_mean(name, asked)
        )
        for name in sorted(given.keys() - asked)
    ]


def _field(declared: Manifest, live: Manifest, path: Path) -> Evaluated | None:
    whole = _overlay(declared, live)
    found = locate(whole, path) if live else None
    return None if found is None or locate(live, found) is None else Evaluated(dig(whole, *found))


def _overlay(declared: Json, live: Json) -> Json:
    """Maps are merged by key and lists by position, so that a test gives only what the server would add."""
    if isinstance(declared, dict) and isinstance(live, dict):
        return declared | {name: _overlay(declared.get(name), item) for name, item in live.items()}
    if isinstance(declared, list) and isinstance(live, list):
        both = list(map(_overlay, declared, live))
        return [*both, *declared[len(both) :], *live[len(both) :]]
    return live
