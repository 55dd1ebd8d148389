"""Giving drafts their identity, once the scope of their kind is known."""

from functools import partial

from kubewright.contracts.steps import Resource
from kubewright.engine.resolve import drafts
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.drafts import Draft
from kubewright.engine.resolve.evaluate import Need
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import CRD, RESTART_ANNOTATION, is_built_in, is_namespaced, pod_template
from kubewright.graph.values import Json, Manifest, dig
from kubewright.kube.definitions import apis_of
from kubewright.kube.discovery import check_name
from kubewright.ssa import ignored
from kubewright.state.digests import digest
from kubewright.state.vault import Vault

_NOT_CONTENT = {"apiVersion", "metadata", "status"}


class Identifier:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._scopes: dict[tuple[str, str], bool] = {}
        self.assumes_namespaced = False
        """For rendering: a kind that is still unknown gets a namespace, which the server ignores if it has none."""

    def identify(self, nodes: list[int], errors: list[KubewrightError]) -> None:
        waiting = self._catalog.drafts
        for draft in (draft for node in nodes for draft in waiting.get(node, ())):
            if draft.group_kind == CRD and draft.child.type == "object":
                self._declare_kinds(draft)
        for node in nodes:
            left = [draft for draft in waiting.get(node, ()) if not self._try(draft, errors)]
            if left:
                waiting[node] = left
            else:
                waiting.pop(node, None)

    def _declare_kinds(self, crd: Draft) -> None:
        for api in apis_of(crd.child.body):
            self._scopes[api.group, api.kind] = api.namespaced
            if crd.placement.cluster:
                crd.placement.cluster.promised[api.api_version, api.kind] = api

    def _namespaced(self, draft: Draft) -> bool | None:
        body, cluster = draft.child.body, draft.placement.cluster
        if not self._catalog.registry.takes_manifest(draft.child.type):
            return True
        if cluster:
            api = cluster.api(body["apiVersion"], body["kind"])
            return api.namespaced if api else None
        known = self._scopes.get(draft.group_kind, is_namespaced(*draft.group_kind))
        return True if known is None and self.assumes_namespaced else known

    def _try(self, draft: Draft, errors: list[KubewrightError]) -> bool:
        catalog, child, body = self._catalog, draft.child, draft.child.body
        if (namespaced := self._namespaced(draft)) is None:
            draft.needs = catalog.unsettled(draft.options.depends_on)
            return False
        key = draft.key(namespaced)
        if child.type == "patch":
            key = key._replace(part=f"patch {catalog.tree.nodes[draft.node].name}")
        if key.namespace:
            body["metadata"]["namespace"] = key.namespace
        else:
            body["metadata"].pop("namespace", None)
        try:
            draft.needs = self._mark_for_restart(draft, key) if draft.options.restart_on else []
            if draft.needs:
                return False
            for part in filter(None, (key.namespace, key.name)):
                check_name(part)
            _require_stored(draft)
            is_manifest = catalog.registry.takes_manifest(child.type)
            catalog.add(drafts.resource_of(key, body["apiVersion"], draft, catalog.tree, is_manifest=is_manifest))
        except KubewrightError as error:
            errors.append(error.about(key, child.source))
        return True

    def _mark_for_restart(self, draft: Draft, key: Key) -> list[Need]:
        """Put a digest of the watched objects' content on the Pod template, so that a change to it rolls the Pods."""
        catalog, cluster = self._catalog, draft.placement.cluster
        is_implied = all(catalog.tree.nodes[node].handle for node in draft.options.restart_on)
        if cluster is None or (template := self._template_to_mark(draft, key, is_implied)) is None:
            return []
        watched: list[Json] = []
        for node in draft.options.restart_on:
            if needs := catalog.unfinished(node):
                return needs
            resources = [catalog.resources[watched_key] for watched_key in catalog.keys_under(node)]
            if any(resource.record.ignored and resource.key not in catalog.progress.steps for resource in resources):
                return [Need(node)]  # Planning it reads the live values of its ignored fields.
            if node in catalog.other_stacks:
                watched.append({"outputs": catalog.other_stacks[node].outputs})
            watched += [catalog.read[node].value] if node in catalog.read else map(self._content, resources)
        contents = [{name: body[name] for name in body.keys() - _NOT_CONTENT} for body in watched]
        if is_implied and all(list(map(partial(_is_first_content, cluster.vault), watched, contents))):
            return []
        metadata = template["metadata"] = template.get("metadata") or {}
        mark = digest(cluster.vault, sorted(digest(cluster.vault, content) for content in contents))
        metadata["annotations"] = (metadata.get("annotations") or {}) | {RESTART_ANNOTATION: mark}
        return []

    def _template_to_mark(self, draft: Draft, key: Key, is_implied: bool) -> Manifest | None:
        """An inherited `restart_on` applies to the built-in workloads. An object's own must have an effect."""
        node, body = self._catalog.tree.nodes[draft.node], draft.child.body
        is_own = node.options.restart_on and not (is_implied or self._catalog.is_component(draft.node))
        if (template := pod_template(key, body)) is not None or not is_own:
            return template
        if not is_built_in(key.group) and dig(body, "spec", "template", "spec", "containers"):
            custom: Manifest = body["spec"]["template"]
            return custom
        remedy = "Set the option on the workload whose Pods should restart, or remove it."
        raise KubewrightError("it has restart_on, but no Pod template", remedy=remedy)

    def _content(self, resource: Resource) -> Json:
        step = self._catalog.progress.steps.get(resource.key)
        if not (resource.record.ignored and step and step.own.uid and step.live) or step.action == "create":
            return resource.body
        return ignored.with_live_values(resource.key, resource.body, step.live, resource.record.ignored)


def _is_first_content(vault: Vault, watched: Json, content: Json) -> bool:
    """Where `restart_on` is only implied, Pods get no annotation until the content first changes."""
    entry, now = f"first content {key_of(watched)}", digest(vault, content)
    if vault.get(entry) is None:
        vault.put(entry, now)
    return bool(vault.get(entry) == now)


def _require_stored(draft: Draft) -> None:
    """Some kinds, such as Binding or TokenReview, are requests rather than objects."""
    body, cluster = draft.child.body, draft.placement.cluster
    api = cluster and draft.child.type == "object" and cluster.discovery.find(body["apiVersion"], body["kind"])
    # A kind whose CRD is being deleted loses the patch verb until it is recreated, but keeps delete.
    if api and "delete" not in api.verbs and (lacking := [verb for verb in ("get", "patch") if verb not in api.verbs]):
        message = f"its kind does not support {' or '.join(lacking)}, so a stack cannot manage it"
        raise KubewrightError(message, remedy="Send it with `kubectl create`.")
