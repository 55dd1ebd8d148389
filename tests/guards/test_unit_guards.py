"""Each guard, the losses and the masking, on plain values."""

import asyncio

import pytest
from msgspec.structs import replace
from support.stacks import claim, config_map, thing

from kubewright.contracts.settings import Settings
from kubewright.contracts.steps import Operation, Resource, Step
from kubewright.engine.plan import saved
from kubewright.engine.plan.changeset import ChangeSet
from kubewright.engine.plan.guards import GUARDS
from kubewright.engine.plan.guards.problem import Reason
from kubewright.engine.plan.losses import evident_losses
from kubewright.engine.plan.present import shown_changes
from kubewright.engine.revisions.ledger import Ledger
from kubewright.graph.diff import differences
from kubewright.graph.identity import Key
from kubewright.graph.nodes import Options
from kubewright.graph.plan import HIDDEN
from kubewright.graph.secrets import Redactor
from kubewright.ssa.errors import Conflict
from kubewright.state.document import Record

MAP = Key("", "ConfigMap", "shop", "settings")
PVC = Key("", "PersistentVolumeClaim", "shop", "data")
NAMESPACE = Key("", "Namespace", "", "shop")
DATABASE = Key("apps", "StatefulSet", "shop", "db")
BUNDLE = Key("example.com", "Bundle", "shop", "app")
LIVE = {"metadata": {"uid": "1"}}


def operation(action, key, **fields):
    return Operation(action, key, "v1", **{"live": LIVE, "other_owner": None, **fields})


def step(*operations, options=Options(), declared=None, **record_fields):  # noqa: B008
    """A delete's step has no declaration, unless `declared` says so."""
    record = Record(operations[0].key, "v1", **record_fields)
    is_declared = operations[0].action != "delete" if declared is None else declared
    return Step(record, operations, None, Resource({}, record, options) if is_declared else None)


def bundle(*operations, **fields):
    """A resource that writes other objects, as a Release does."""
    return step(operation("update", BUNDLE, live=None), *operations, **fields)


def problems(name, *steps, **fields):
    return asyncio.run(GUARDS[name](ChangeSet(steps, **fields)))


def messages(name, *steps, **fields):
    return [f"{problem.error.subject}: {problem.error.message}" for problem in problems(name, *steps, **fields)]


@pytest.mark.parametrize(
    ("flag", "option", "is_allowed"),
    [(False, None, False), (True, None, True), (False, True, True), (True, False, False)],
)
@pytest.mark.parametrize("make", [step, bundle])
def test_an_option_wins_over_its_flag(make, flag, option, is_allowed):
    adoption = make(operation("adopt", MAP, other_owner="kubectl"), options=Options(adopt=option))
    found = problems("ownership", adoption, settings=Settings(adopt=flag))
    assert [problem.reason for problem in found] == ([] if is_allowed else [Reason.NOT_OWNED])

    update = operation("update", MAP, conflicts=(Conflict("data.a", "argo"),))
    found = messages(
        "conflicts", make(update, options=Options(force_conflicts=option)), settings=Settings(force_conflicts=flag)
    )
    assert found == ([] if is_allowed else [f"{MAP}: the field data.a belongs to argo"])


def test_a_provider_that_names_no_owner_is_refused():
    assert messages("ownership", step(Operation("update", MAP, "v1", LIVE))) == [
        f"{MAP}: it exists already and belongs to someone else"
    ]
    assert messages("ownership", step(Operation("create", MAP, "v1"))) == []


def test_no_flag_deletes_what_is_someone_elses():
    removal = step(operation("delete", MAP, other_owner="Helm"))
    assert len(problems("ownership", removal, settings=Settings(adopt=True, allow_data_loss=True))) == 1


@pytest.mark.parametrize("make", [step, bundle])
@pytest.mark.parametrize(
    ("harm", "fate"),
    [
        (operation("delete", MAP), "be deleted"),
        (operation("replace", MAP), "be replaced"),
        (operation("update", DATABASE, losses=(PVC,)), "lose data"),
        (operation("run", PVC._replace(part="pre-upgrade"), deletes_live=True, losses=(PVC,)), "lose data"),
    ],
)
def test_protect_refuses_even_with_consent(make, harm, fate):
    settings = Settings(allow_data_loss=True)
    assert messages("protect", make(harm, protect=True), settings=settings) == [
        f"{harm.key}: it is protected, and would {fate}"
    ]
    assert messages("protect", make(harm), settings=settings) == []


def test_protect_allows_an_update_and_a_hook_that_runs_again():
    hook = operation("run", Key("batch", "Job", "shop", "migrate", part="pre-upgrade"), deletes_live=True)
    assert messages("protect", bundle(operation("update", MAP), hook, protect=True)) == []


def test_protect_is_lifted_by_a_run_of_its_own():
    records = {BUNDLE: Record(BUNDLE, "v1", protect=True)}
    assert len(problems("protect", bundle(operation("delete", MAP)), records=records)) == 1
    assert problems("protect", bundle(operation("update", MAP)), records=records) == []


def test_protect_holds_for_what_a_component_drops_in_the_run_that_turns_it_on():
    sibling = Resource({}, Record(PVC, "v1", origin=("Chart:db",), protect=True))
    assert len(problems("protect", step(operation("delete", MAP), origin=("Chart:db",)), desired={PVC: sibling})) == 1


def test_a_protected_patch_is_not_removed():
    removal = step(operation("update", MAP._replace(part="patch a")), declared=False, protect=True)
    assert messages("protect", removal) == [f"{removal.key}: it is protected, and would be removed"]


@pytest.mark.parametrize(
    "removal",
    [
        step(operation("delete", NAMESPACE)),
        step(operation("delete", DATABASE, losses=(PVC,))),
        step(operation("delete", BUNDLE), operation("delete", PVC)),
    ],
)
def test_what_is_protected_does_not_go_with_something_else(removal):
    assert messages("protect", removal, records={PVC: Record(PVC, "v1", protect=True)}) == [
        f"{removal.key}: it would take {PVC} with it, which is protected"
    ]


def test_protection_compares_keys_and_not_their_text():
    twin = PVC._replace(group="example.com")
    removal = step(operation("delete", DATABASE, losses=(PVC,)))
    assert problems("protect", removal, records={twin: Record(twin, "v1", protect=True)}) == []


def test_a_namespace_stays_while_the_program_has_something_in_it():
    removal, expected = (
        step(operation("delete", NAMESPACE)),
        [f"{NAMESPACE}: it would take {MAP} with it, which is still in the program"],
    )
    assert messages("still_declared", removal, desired={MAP: None}) == expected
    elsewhere = replace(bundle(operation("unchanged", MAP)), record=Record(BUNDLE._replace(namespace="other"), "v1"))
    assert messages("still_declared", removal, earlier_steps=(elsewhere,)) == expected
    assert messages("still_declared", removal, desired={MAP._replace(namespace="other"): None}) == []


def test_one_resource_does_not_delete_what_another_writes():
    assert len(problems("still_declared", bundle(operation("delete", MAP)), bundle(operation("adopt", MAP)))) == 1


def test_a_volume_in_use_is_not_replaced():
    used = operation("replace", PVC, users=("Pod db-0",), notes=("spec cannot be changed",))
    assert messages("in_use", bundle(used)) == [
        f"{PVC}: it would be replaced (spec cannot be changed), but is in use by Pod db-0"
    ]
    assert messages("in_use", bundle(replace(used, users=()))) == []


@pytest.mark.parametrize(("recorded", "is_refused"), [("db/*", True), (None, True), ("app/*", False), ("", False)])
def test_a_pattern_that_stopped_matching_prunes_nothing(recorded, is_refused):
    removal = step(operation("delete", MAP), origin=("ConfigGroup:all",), pattern=recorded)
    found = problems("patterns", removal, unmatched_patterns={("ConfigGroup:all",): ("db/*",)})
    assert [str(problem.error.source) for problem in found] == (["db/*"] if is_refused else [])


def test_a_loss_needs_consent():
    losing = bundle(operation("delete", PVC, losses=(PVC,)))
    assert [problem.reason for problem in problems("data_loss", losing)] == [Reason.DATA_LOSS]
    assert problems("data_loss", losing, settings=Settings(allow_data_loss=True)) == []
    assert problems("data_loss", bundle(operation("delete", MAP))) == []


def database(replicas, when_scaled):
    spec = {"replicas": replicas, "volumeClaimTemplates": [claim("data")]}
    return thing(
        "apps/v1",
        "StatefulSet",
        "db",
        spec=spec | {"persistentVolumeClaimRetentionPolicy": {"whenScaled": when_scaled}},
    )


@pytest.mark.parametrize(
    ("planned", "lost"),
    [
        (operation("delete", PVC), ["data"]),
        (operation("replace", PVC), ["data"]),
        (operation("run", PVC._replace(part="pre-install"), deletes_live=True), ["data"]),
        (operation("run", PVC._replace(part="pre-install")), []),
        (operation("forget", PVC), []),
        (
            operation("update", DATABASE, live=database(3, "Retain"), intended=database(1, "Delete")),
            ["data-db-1", "data-db-2"],
        ),
        (
            operation(
                "update", DATABASE._replace(part="patch"), live=database(2, "Delete"), intended=database(1, "Delete")
            ),
            ["data-db-1"],
        ),
        (operation("update", DATABASE, live=database(3, "Delete"), intended=database(1, "Retain")), []),
    ],
)
def test_losses_follow_from_the_live_and_intended_objects(planned, lost):
    assert evident_losses(planned) == [PVC._replace(name=name) for name in lost]


def edit(key, before, after):
    live, intended = config_map(key.name, **before), config_map(key.name, **after)
    return operation("update", key, live=live, intended=intended, diff=tuple(differences(live, intended)))


@pytest.mark.parametrize("make", [step, bundle])
def test_a_diff_is_masked_by_kind_and_by_value(make):
    secrets = Redactor()
    secrets.add("new-canary")
    steps = (
        make(edit(MAP._replace(kind="Secret"), {"a": "1"}, {"a": "2"})),
        make(edit(MAP, {"url": "db://old", "mode": "x"}, {"url": "db://new-canary", "mode": "y"})),
    )

    def shown(**settings):
        changes = shown_changes(ChangeSet(steps, Settings(**settings)), secrets)
        return [(field.before, field.after) for change in changes for field in change.diff]

    assert shown() == [(HIDDEN, HIDDEN), (HIDDEN, HIDDEN), ("x", "y")]
    assert shown(show_secrets=True) == [("1", "2"), ("db://old", "db://new-canary"), ("x", "y")]


def test_a_revision_keeps_no_secret_that_is_a_key_or_the_name_of_an_item():
    secrets = Redactor()
    secrets.add("canary")
    before = {"users": [{"name": "canary"}, {"name": "admin"}]}
    after = {"users": before["users"][::-1], "tokens": {"canary": "reader"}}
    ledger = Ledger(secrets)
    ledger.expect(ChangeSet((step(edit(BUNDLE, before, after)),)))
    (write,) = ledger.planned()
    assert [field.after for field in write.diff] == [["admin", HIDDEN], {HIDDEN: "reader"}]


def test_a_field_that_was_secret_stays_masked():
    records = {MAP: Record(MAP, "v1", secret=(("data", "key"),))}
    (change,) = shown_changes(
        ChangeSet((step(edit(MAP, {"key": "old"}, {"key": "new"})),), records=records), Redactor()
    )
    assert change.diff[0].before == HIDDEN


def test_a_saved_plan_tells_apart_kinds_of_one_name():
    istio, standard = (Key(group, "Gateway", "shop", "web") for group in ("istio.io", "gateway.networking.k8s.io"))

    def digests(*keys):
        changes = ChangeSet(tuple(step(operation("delete", key)) for key in keys))
        return saved.digests_of(saved.values_of(changes), frozenset(), repr)

    assert saved.mismatches(digests(istio), digests(istio)) == []
    assert saved.mismatches(digests(istio), digests(istio, standard)) == [
        "new: delete Gateway shop/web (gateway.networking.k8s.io)"
    ]
    late = ChangeSet((step(operation("delete", standard)), step(operation("create", MAP))))
    assert [item.subject[0] for item in saved.unreviewed_destruction(digests(istio), late)] == [standard.group]
