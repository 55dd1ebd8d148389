"""Programs that declare given objects through their generated types, in Python, Go and TypeScript."""

import json

from kubewright.codegen.go.text import field_names, quoted
from kubewright.codegen.model import JSON, ListOf, MapOf, Named, Scalar
from kubewright.codegen.python.names import attributes
from kubewright.codegen.runtimes import sdk_model

_GO_SCALARS = {"string": "String", "integer": "Int", "number": "Float", "boolean": "Bool"}
_GO_PLAIN = {"string": "string", "integer": "int", "number": "float64", "boolean": "bool"}
_SAMPLES = {"string": "text", "integer": 0, "number": 1.5, "boolean": False, "intOrString": "25%", "json": {"a_b": []}}


def alias(path):
    return path.replace("/", "_")


class Literals:
    def __init__(self, model):
        packages = (*sdk_model().packages, *model.packages)
        self._shapes = {Named(package.path, shape.name): shape for package in packages for shape in package.shapes}
        self.kinds = {
            (package.api_version, kind.kind): Named(package.path, kind.shape)
            for package in model.packages
            for kind in package.kinds
        }

    def sample(self, type_, seen):
        """A value with every field of each shape where it first appears, and only the required ones after that."""
        if isinstance(type_, Scalar):
            return type_.choices[0] if type_.choices else _SAMPLES[type_.name]
        if isinstance(type_, ListOf):
            return [self.sample(type_.item, seen)]
        if type_ == MapOf(JSON):
            return {}  # The server prunes every key of an object whose schema names none.
        if isinstance(type_, MapOf):
            return {"some_key": self.sample(type_.item, seen)}
        whole = type_ not in seen
        seen.add(type_)
        fields = self._shapes[type_].fields
        return {field.name: self.sample(field.type, seen) for field in fields if whole or field.required}

    def program(self, language, manifests):
        """The name of the program's file, and its text."""
        declared = [(self.kinds[item["apiVersion"], item["kind"]], _own_fields(item)) for item in manifests]
        return getattr(self, f"_{language}")(sorted({kind.package for kind, _ in declared}), declared)

    def _python(self, paths, declared):
        lines = [f"import crds.{path.replace('/', '.')} as {alias(path)}" for path in paths]
        for kind, fields in declared:
            names = {field.name: name for name, field in attributes(self._shapes[kind], is_kind=True).items()}
            keywords = ", ".join(f"{names[key]}={value!r}" for key, value in fields.items())
            lines.append(f"{alias(kind.package)}.{kind.name}('object', {keywords})")
        return {"__main__.py": "\n".join(lines)}

    def _typescript(self, paths, declared):
        lines = [f'import * as {alias(path)} from "./crds/{path}";' for path in paths]
        for kind, fields in declared:
            literal = json.dumps(fields).replace('"__proto__":', '["__proto__"]:')
            lines.append(f'new {alias(kind.package)}.{kind.name}("object", {literal});')
        return {"index.ts": "\n".join(lines)}

    def _go(self, paths, declared):
        lines = ["package main", 'import kw "kubewright"', 'import meta_v1 "kubewright/k8s/meta/v1"']
        lines += [f'import {alias(path)} "example.com/guide/crds/{path}"' for path in paths]
        lines += [f'func init() {{ kw.New("object", {self._go_value(fields, kind)}) }}' for kind, fields in declared]
        return {"main.go": "\n".join([*lines, "func main() { kw.Run(func() error { return nil }) }"])}

    def _go_value(self, value, type_):
        if type_ == JSON:
            return _go_json(value)
        if isinstance(type_, Scalar):
            if value is None:
                return f"kw.Null[{_GO_PLAIN[type_.name]}]()"
            return f"kw.{_GO_SCALARS.get(type_.name, 'String' if isinstance(value, str) else 'Int')}({_go_json(value)})"
        if isinstance(type_, Named):
            known = {field.name: (name, field.type) for name, field in self._go_fields(type_).items()}
            parts = [
                f"{known[key][0]}: {'&' * isinstance(known[key][1], Named)}{self._go_value(item, known[key][1])}"
                for key, item in value.items()
                if key in known
            ]
            parts.append(f"Extra: {_go_json({key: item for key, item in value.items() if key not in known})}")
        elif isinstance(type_, ListOf):
            parts = [self._go_value(item, type_.item) for item in value]
        else:
            parts = [f"{quoted(key)}: {self._go_value(item, type_.item)}" for key, item in value.items()]
        return _go_type(type_, literal=True) + "{" + ",\n".join(parts) + "}"

    def _go_fields(self, type_):
        return field_names(self._shapes[type_].fields, ["Extra"])


def _own_fields(manifest):
    return {key: value for key, value in manifest.items() if key not in ("apiVersion", "kind")}


def _go_type(type_, literal=False):
    if isinstance(type_, Named):
        return f"{alias(type_.package)}.{type_.name}"
    if isinstance(type_, Scalar):
        return "kw.JSON" if type_ == JSON else "kw.IntOrString"
    is_list = isinstance(type_, ListOf)
    if isinstance(type_.item, Scalar) and (plain := _GO_PLAIN.get(type_.item.name)):
        if literal:
            return f"kw.{'List' if is_list else 'Map'}[{plain}]"
        return f"kw.Input[{'[]' if is_list else 'map[string]'}{plain}]"
    if type_ == MapOf(JSON):
        return "kw.Object" if literal else "kw.Input[kw.Object]"
    return ("[]" if is_list else "map[string]") + _go_type(type_.item)


def _go_json(value):
    if isinstance(value, dict):
        return "kw.Object{" + ", ".join(f"{quoted(key)}: {_go_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[]kw.JSON{" + ", ".join(map(_go_json, value)) + "}"
    return "nil" if value is None else quoted(value) if isinstance(value, str) else json.dumps(value)
