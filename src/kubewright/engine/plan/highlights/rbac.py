"""Rights that are new: who gets a role, and what a role allows that its former rules did not cover."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from kubewright.engine.plan.highlights.transition import Transition, mapping, mappings, scalar, scalars
from kubewright.graph.kinds import RBAC
from kubewright.graph.plan import Highlight
from kubewright.graph.values import Json, Manifest

_AGGREGATE_TO = f"{RBAC}/aggregate-to-"
_DANGEROUS = {"*", "escalate", "bind", "impersonate", "secrets", "pods/exec", "nodes/proxy", "serviceaccounts/token"}
"""Rights with one of these verbs or resources are named first."""


class Right(NamedTuple):
    """One verb on one resource or, with no group, on one URL. With no name it holds for all objects."""

    verb: Json
    group: Json
    resource: Json
    name: Json = None


def highlights(transition: Transition) -> Iterator[Highlight]:
    if transition.key.group != RBAC:
        return
    if transition.key.kind.endswith("Binding"):
        yield from _grants(transition)
    else:
        yield from _aggregation(transition)
        yield from _wider_rules(transition)


def _grants(transition: Transition) -> Iterator[Highlight]:
    namespace, role = transition.key.namespace, _role(transition.after)
    had_it = _subjects(transition.before, namespace) if _role(transition.before) == role else []
    new = [subject for subject in _subjects(transition.after, namespace) if subject not in had_it]
    if names := [f"{kind} {space}/{name}" if space else f"{kind} {name}" for kind, space, name in new]:
        scope = f"in namespace {namespace}" if namespace else "cluster-wide"
        yield Highlight("rbac", f"grants {role[0]} {role[1]} {scope} to", tuple(names))


def _role(binding: Manifest) -> tuple[Json, Json]:
    return scalar(binding, "roleRef", "kind"), scalar(binding, "roleRef", "name")


def _subjects(binding: Manifest, namespace: str) -> list[tuple[Json, Json, Json]]:
    def identity(subject: Manifest) -> tuple[Json, Json, Json]:
        kind = scalar(subject, "kind")
        space = None if kind in ("User", "Group") else scalar(subject, "namespace") or namespace
        return kind, space, scalar(subject, "name")

    return list(dict.fromkeys(map(identity, mappings(binding, "subjects"))))


def _aggregation(transition: Transition) -> Iterator[Highlight]:
    """An aggregated ClusterRole grows when its selectors do, and when another takes on the label that they select."""
    before, after = transition.before, transition.after
    old, new = (mappings(side, "aggregationRule", "clusterRoleSelectors") for side in (before, after))
    if added := [_selector_in_words(selector) for selector in new if selector not in old]:
        yield Highlight("rbac", "takes on the rules of ClusterRoles with", tuple(added))
    if transition.key.kind == "ClusterRole":
        old_roles = [] if uncovered(mappings(before, "rules"), mappings(after, "rules")) else _aggregated_to(before)
        if roles := [role for role in _aggregated_to(after) if role not in old_roles]:
            yield Highlight("rbac", "adds its rules to ClusterRole", tuple(roles))


def _aggregated_to(role: Manifest) -> list[str]:
    labels = mapping(role, "metadata", "labels").items()
    return [
        name.removeprefix(_AGGREGATE_TO)
        for name, value in labels
        if name.startswith(_AGGREGATE_TO) and value != "false"
    ]


def _selector_in_words(selector: Manifest) -> str:
    terms = [f"{name}={value}" for name, value in mapping(selector, "matchLabels").items()]
    terms += [
        f"{term.get('key')} {term.get('operator')} ({', '.join(map(str, scalars(term, 'values')))})"
        for term in mappings(selector, "matchExpressions")
    ]
    return " and ".join(terms) or "any labels"


def _wider_rules(transition: Transition) -> Iterator[Highlight]:
    verbs_by_target: dict[Right, list[str]] = defaultdict(list)
    rights = uncovered(mappings(transition.before, "rules"), mappings(transition.after, "rules"))
    for right in sorted(rights, key=lambda right: _DANGEROUS.isdisjoint((right.verb, right.resource))):
        verbs_by_target[right._replace(verb=None)].append(str(right.verb))
    targets_by_verbs: dict[str, list[str]] = defaultdict(list)
    for target, verbs in verbs_by_target.items():
        targets_by_verbs[", ".join(sorted(verbs))].append(_target_in_words(target))
    for listed_verbs, targets in targets_by_verbs.items():
        yield Highlight("rbac", f"allows {listed_verbs} on", tuple(targets))


def _target_in_words(right: Right) -> str:
    """As kubectl writes it: `deployments.apps/scale`."""
    resource, slash, subresource = str(right.resource).partition("/")
    text = f"{resource}.{right.group}{slash}{subresource}" if right.group else str(right.resource)
    return text if right.name is None else f"{text} named {right.name}"


def uncovered(held: list[Manifest], wanted: list[Manifest]) -> list[Right]:
    """The rights in the `wanted` rules that no `held` rule gives, as the API server decides what is an escalation."""
    rights = dict.fromkeys(right for rule in wanted if rule not in held for right in _rights(rule))
    return [right for right in rights if not any(_covers(rule, right) for rule in held)]


def _rights(rule: Manifest) -> Iterator[Right]:
    verbs, names = scalars(rule, "verbs"), scalars(rule, "resourceNames") or [None]
    for group, resource, name, verb in product(scalars(rule, "apiGroups"), scalars(rule, "resources"), names, verbs):
        yield Right(verb, group or "", resource, name)
    for url, verb in product(scalars(rule, "nonResourceURLs"), verbs):
        yield Right(verb, None, url)


def _covers(rule: Manifest, right: Right) -> bool:
    def lists(field: str, *values: Json) -> bool:
        return any(value in ("*", *values) for value in scalars(rule, field))

    if not lists("verbs", right.verb):
        return False
    if right.group is None:
        return any(_covers_url(url, right.resource) for url in scalars(rule, "nonResourceURLs"))
    _, slash, subresource = str(right.resource).partition("/")
    names = scalars(rule, "resourceNames")
    return (
        lists("apiGroups", right.group)
        and lists("resources", right.resource, f"*{slash}{subresource}")
        and (not names or right.name in names)
    )


def _covers_url(held: Json, wanted: Json) -> bool:
    is_prefix = isinstance(held, str) and held.endswith("*")
    return bool(held == wanted or (is_prefix and str(wanted).startswith(held.rstrip("*"))))
