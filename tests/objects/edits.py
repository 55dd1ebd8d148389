"""Random edits of manifests, with values from other manifests of the same kind."""

from collections import defaultdict
from copy import deepcopy

from kubewright.graph.diff import same
from kubewright.graph.fieldpath import spell
from kubewright.graph.values import dig

IDENTITY = {("apiVersion",), ("kind",), ("metadata", "name")}
FIXED = {"StatefulSet": {("spec", "replicas")}}
"""A new claim template restarts Pods and waits for each, and these Pods never run."""


def nodes(value, path=()):
    yield path, value
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, item in parts:
        yield from nodes(item, (*path, step))


def shape_of(path):
    return tuple("*" if isinstance(step, int) else step for step in path)


class Editor:
    """Each edit takes a value and its path, and returns the new value, or raises LookupError if it does not apply."""

    def __init__(self, variants, random):
        self.random, self.known = random, defaultdict(list)
        for variant in variants:
            for path, value in nodes(variant):
                self.known[shape_of(path)].append(value)

    def edited(self, manifest):
        """Returns the new manifest, and the edit in words."""
        edits = [self.add] * 4 + [self.change, self.switch, self.remove] * 2
        edits += [self.empty, self.null, self.reorder, self.repeat]
        fixed = IDENTITY | FIXED.get(manifest["kind"], set())
        while True:
            edit, holder = self.random.choice(edits), [deepcopy(manifest)]
            found = list(nodes(holder[0]))
            for path, value in self.random.sample(found, len(found)):
                try:
                    dig(holder, *(0, *path)[:-1])[(0, *path)[-1]] = deepcopy(edit(value, path))
                except LookupError:
                    continue
                keeps_fixed = all(dig(holder[0], *field) == dig(manifest, *field) for field in fixed)
                if keeps_fixed and not same(holder[0], manifest):
                    return holder[0], f"{edit.__name__} at {spell(path) or 'the top'}"
                holder = [deepcopy(manifest)]

    def other(self, path, like=object):
        return self.random.choice([value for value in self.known[shape_of(path)] if isinstance(value, like)])

    def add(self, value, path):
        if isinstance(value, list):
            position = self.random.randint(0, len(value))
            return [*value[:position], self.other((*path, 0)), *value[position:]]
        other = self.other(path, dict)
        name = self.random.choice([name for name in other if name not in (value or {})])
        return (value or {}) | {name: other[name]}

    def change(self, value, path):
        if isinstance(value, dict | list):
            raise LookupError
        if not same(other := self.other(path), value):
            return other
        return not value if isinstance(value, bool) else value + (1 if isinstance(value, int) else "x")

    def switch(self, value, path):
        """Take the fields of another variant, such as another kind of probe, volume or strategy."""
        if not (path and isinstance(value, dict)):
            raise LookupError
        return self.other(path, dict) | {name: value[name] for name in value.keys() & {"name"}}

    def remove(self, value, path):
        if isinstance(value, list):
            position = self.random.choice(range(len(value)))
            return value[:position] + value[position + 1 :]
        removed = self.random.choice(list(value) if isinstance(value, dict) else [])
        return {name: item for name, item in value.items() if name != removed}

    def empty(self, value, path):
        return type(value)()

    def null(self, value, path):
        return None

    def reorder(self, value, path):
        if not isinstance(value, list):
            raise LookupError
        return self.random.sample(value, len(value))

    def repeat(self, value, path):
        if not isinstance(value, list):
            raise LookupError
        return [*value, deepcopy(self.random.choice(value))]
