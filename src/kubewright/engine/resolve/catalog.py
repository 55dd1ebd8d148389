"""What a program has yielded so far, what still waits, and so what each reference stands for."""

from collections import defaultdict
from typing import TYPE_CHECKING

from kubewright.contracts.registry import Registry
from kubewright.contracts.steps import Resource
from kubewright.contracts.view import Progress
from kubewright.engine.resolve import generated, references
from kubewright.engine.resolve.drafts import Draft
from kubewright.engine.resolve.evaluate import Absent, Evaluated, Evaluator, Need, locate, part_of
from kubewright.engine.resolve.tree import Program, Tree
from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.identity import Key, group_of
from kubewright.graph.nodes import READS, Node
from kubewright.graph.secrets import Redactor
from kubewright.graph.values import UNKNOWN, Expr, Get, Path, Ref, dig

if TYPE_CHECKING:
    from kubewright.engine.resolve.other_stacks import OtherStack


def _yields(node: Node) -> bool:
    return node.type not in ("group", "cluster")


class Catalog:
    def __init__(self, program: Program, registry: Registry, secrets: Redactor, progress: Progress) -> None:
        graph = program.graph
        for cloud in registry.clouds:
            graph = cloud.expand(graph)
        self.tree, self.registry, self.progress = Tree(graph), registry, progress
        self.resources, self.exports = progress.desired, graph.exports
        self.evaluate = Evaluator(self._resolve, program.read_secret, secrets).evaluate
        self.waiting: dict[int, list[Need]] = {index: [] for index, node in enumerate(self.tree.nodes) if _yields(node)}
        """Nodes that are not expanded yet."""
        self.drafts: dict[int, list[Draft]] = {}
        """By node: its objects that have no identity yet."""
        self.keys: dict[int, list[Key]] = defaultdict(list)
        """By node: its own resources, or the one that it looks up."""
        self.read: dict[int, Evaluated] = {}
        """By node: the existing object that it reads."""
        self.other_stacks: dict[int, OtherStack] = {}
        """By node: the stack that it refers to."""
        self.supplies = program.supplies
        self.unmatched_patterns: dict[int, tuple[str, ...]] = {}
        """By component."""
        self.is_rollback = program.snapshot is not None
        """Whether the resources come from an earlier revision."""
        self.earlier_uids: dict[Key, str] = {}
        """In a rollback: the UID that each object had in that revision."""
        self.caveats = list(program.caveats)
        self.left_alone: set[Key] = set()
        """Recorded resources that are neither written nor pruned."""
        self._named: dict[tuple[str, str, str], list[Resource]] = defaultdict(list)
        self._secrets = secrets
        self._following: set[Ref] = set()

    def admit(self, node: Node) -> None:
        """Take a further node of a program that is still running."""
        index = self.tree.add(node)
        if _yields(node):
            self.waiting[index] = []

    def add(self, resource: Resource) -> None:
        if (first := self.resources.setdefault(resource.key, resource)) is not resource:
            where = f" at {first.source}" if first.source else ""
            raise KubewrightError(f"it is declared twice, first{where}", remedy="Remove one, or rename it.")
        self.keys[resource.node].append(resource.key)
        self._named[*resource.key.group_kind, resource.key.name].append(resource)

    def is_component(self, node: int) -> bool:
        return self.tree.nodes[node].type in self.registry.components

    def waiting_components(self) -> list[int]:
        """Until they are expanded, these may yield anything."""
        return list(filter(self.is_component, self.waiting))

    def unfinished(self, node: int) -> list[Need]:
        """The nodes at or below this one that have more to yield."""
        return [Need(below) for below in self.tree.subtree(node) if below in self.waiting or below in self.drafts]

    def keys_under(self, node: int) -> list[Key]:
        return [key for below in self.tree.subtree(node) for key in self.keys.get(below, ())]

    def planned_key(self, node: int) -> Key | None:
        """The key of a node that stands for one resource, once that is planned."""
        return next((key for key in self.keys.get(node, ()) if key in self.progress.steps), None)

    def unsettled(self, nodes: tuple[int, ...]) -> list[Need]:
        """What keeps these nodes from being as the program wants them, and ready."""
        needs = [need for node in nodes for need in self.unfinished(node)]
        for node in nodes:
            for key in self.keys_under(node):
                if (step := self.progress.steps.get(key)) is None:
                    needs.append(Need(node))
                elif step.action != "unchanged" and key not in self.progress.ready:
                    needs.append(Need(node, key))
        return needs

    def look_up(self, index: int, wanted: dict[str, str], default_namespace: str) -> list[Need]:
        """Find what a `child` node names: as `namespace/name`, in the default namespace, or by name alone."""
        parent = self.tree.nodes[index].parent
        assert parent is not None
        kind, (namespace, _, name) = wanted["kind"], wanted["name"].rpartition("/")
        group_kind = group_of(wanted["apiVersion"], kind), kind
        above = self.tree.origins[parent]
        candidates = self._named[*group_kind, name]
        named = [resource.key for resource in candidates if resource.record.origin[: len(above)] == above]
        found = [key for key in named if key.namespace == (namespace or default_namespace)]
        if not found and (needs := self.unfinished(parent)):
            return needs
        found = found or ([] if namespace else named)
        if len(found) == 1:
            self.keys[index] = found
            return []
        if found:
            remedy: str | None = f"Write {' or '.join(f'{key.namespace}/{key.name}' for key in found)}."
            raise KubewrightError(f"{self.tree.name(parent)} has more than one {kind} {name}", remedy=remedy)
        keys = self.keys_under(parent)
        alike = [key for key in keys if key.group_kind == group_kind]
        spellings = [f"{key.namespace}/{key.name}" if namespace else key.name for key in alike]
        others = [str(key) for key in keys if key.name == name] or spellings
        remedy = did_you_mean(wanted["name"], spellings) or (f"It has {', '.join(others[:8])}." if others else None)
        raise KubewrightError(f"{self.tree.name(parent)} has no {kind} {wanted['name']}", remedy=remedy)

    def _resolve(self, ref: Ref, optional: bool) -> Evaluated:
        if ref in self._following:
            raise KubewrightError(f"the inputs of {self.tree.name(ref.node)} refer to themselves")
        self._following.add(ref)
        try:
            return self._follow(ref.node, ref.path, optional)
        finally:
            self._following.remove(ref)

    def _follow(self, index: int, path: Path, optional: bool) -> Evaluated:
        node = self.tree.nodes[index]
        if self.is_component(index) or node.type in ("group", "cluster"):
            if path[:1] == ("resources",):
                return self._children(index, path[1:], optional)
            return self._input(index, path, optional) or self._absent(index, path)
        if index in self.other_stacks:
            return self.other_stacks[index].at(path, self._secrets)
        if index in self.read:
            return part_of(self.read[index], path, self.tree.name(index))
        if keys := self.keys.get(index):
            return self._field(keys[0], path, optional)
        if self.supplies and (supplied := self.supplies.field_of_waiting(index, path)):
            return supplied
        options = self.tree.options[index]
        if options.transforms and node.type == "object" and not self.unfinished(index):
            raise KubewrightError(f"it refers to {self.tree.name(index)}, which a transform has dropped")
        if node.type not in READS and not options.transforms:
            declared = self._input(index, path, optional)
            # Until the object is whole, a field that is ignored or left to the cluster cannot be told from others.
            may_differ = declared and (options.ignore_changes or not declared.value) and path != ("metadata", "name")
            if declared and not (declared.needs or may_differ) and references.is_literal(path, declared.value):
                is_data = node.inputs.get("kind") == "Secret" and path[0] in ("data", "stringData")
                return Evaluated(declared.value, [], [()] if is_data else declared.secret, declared.reads)
            if not declared and path == ("metadata", "name"):
                return Evaluated(node.name)
        return Evaluated(UNKNOWN, [Need(index)])

    def _absent(self, index: int, path: Path) -> Evaluated:
        raise Absent(self.tree.name(index), path)

    def _input(self, index: int, path: Path, optional: bool) -> Evaluated | None:
        """Evaluate only that part of a node's inputs, because another part may wait for the node that asks."""
        value = self.tree.nodes[index].inputs
        for depth, step in enumerate(path):
            if isinstance(value, Expr):
                try:
                    return self.evaluate(Get(value, path[depth:]), optional)
                except Absent:
                    return None
            if (found := locate(value, (step,))) is None:
                return None
            value = dig(value, *found)
        return self.evaluate(value, optional) if path or self.tree.nodes[index].type != "object" else None

    def _field(self, key: Key, path: Path, optional: bool) -> Evaluated:
        resource = self.resources[key]
        if self.registry.is_generated(resource.record.type):
            return generated.field_of(self.registry.generator(resource.record.type), resource, self.progress, path)
        if self.supplies and (supplied := self.supplies.field_of(resource, path)):
            return supplied
        return references.field_of(resource, self.progress, path, optional)

    def _children(self, index: int, path: Path, optional: bool) -> Evaluated:
        if needs := self.unfinished(index):
            return Evaluated(UNKNOWN, needs)
        keys = [key for key in self.keys_under(index) if self.resources[key].record.type == "object"]
        if path:
            if (found := locate(keys, path[:1])) is None:
                return self._absent(index, ("resources", *path))
            return self._field(dig(keys, *found), path[1:], optional)
        result = Evaluated()
        result.value = [result.absorb(self._field(key, (), False), (place,)) for place, key in enumerate(keys)]
        return result
