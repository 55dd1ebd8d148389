"""Manifests, kustomizations and a chart that take the place of a program."""

from collections.abc import Sequence

from msgspec import Struct

from kubewright.graph.nodes import Graph, Node


class Inputs(Struct, frozen=True, kw_only=True):
    """What the command line takes as `-f`, `-k`, `--chart`, `--version`, `--values` and `--set`."""

    files: Sequence[str] = ()
    kustomize: Sequence[str] = ()
    chart: str | None = None
    version: str | None = None
    values: Sequence[str] = ()
    set: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.files or self.kustomize or self.chart)

    def graph(self, project: str) -> Graph:
        nodes = [Node("configGroup", "manifests", {"files": list(self.files)})] if self.files else []
        nodes += [Node("directory", "kustomization", {"directory": directory}) for directory in self.kustomize]
        if self.chart:
            given = {"chart": self.chart, "version": self.version, "valueYamlFiles": [*self.values], "set": [*self.set]}
            nodes.append(Node("chart", project, {name: value for name, value in given.items() if value}))
        return Graph(nodes)
