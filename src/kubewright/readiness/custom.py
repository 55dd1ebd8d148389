"""When a custom resource is ready, by its operator's rule or by what its CRD shows."""

import re

from msgspec.structs import replace

from kubewright.graph.values import Manifest, dig
from kubewright.readiness.operators import CONVENTIONS, READY
from kubewright.readiness.signals import ConditionIs, FieldIs, OperatorRule, Signal
from kubewright.readiness.status import UNOBSERVED, conditions, generation, has_status, lags, observed_generation
from kubewright.readiness.verdict import Broken, Pending, Ready, Unconfirmed, Unreported, Verdict

FIRST_STATUS_SECONDS = 10.0
NEXT_GENERATION_SECONDS = 30.0
"""Longer, because a status that names an earlier generation proves that a controller has been at work."""

_USUAL_SIGNALS = (READY, ConditionIs("Available"))
_CONDITION_COLUMN = re.compile(r"""\.status\.conditions\[\?\(@\.type *== *["'](\w+)["']\)\]\.status""")
_FIELD_COLUMN = re.compile(r"\.status(\.\w+)+")
# The Gateway API's CRDs fill in default conditions with this time, which no controller has written.
_PLACEHOLDER_TIME = "1970-01-01T00:00:00Z"


def custom_resource(obj: Manifest, rule: OperatorRule, outdated: bool) -> Verdict:
    """`outdated` says that the spec has just changed and the status has not."""
    obj = _with_reported_conditions(obj, rule)
    if not rule.ready:
        rule = replace(rule, ready=tuple(signal for signal in _USUAL_SIGNALS if signal.is_reported(obj))[:1])
    verdict, signals = _read_status(obj, rule)
    if isinstance(verdict, Unreported):
        return verdict
    behind = lags(obj, obj.get("status")) or any(signal.lags(obj) for signal in signals)
    expects_report = bool(signals) or rule.writes_status
    if not behind and not (outdated and expects_report and not _names_generation(obj, rule)):
        return verdict
    if not isinstance(verdict, Ready):
        return Pending(f"{UNOBSERVED.reason}; before it, {verdict.reason}")
    if rule.reports_late and not isinstance(verdict, Unconfirmed):
        return UNOBSERVED
    if behind:
        return Unreported(UNOBSERVED.reason, patience=NEXT_GENERATION_SECONDS, is_behind=True)
    return Unreported("its status dates from before this change", patience=FIRST_STATUS_SECONDS)


def rule_of_crd(crd: Manifest, version_name: str) -> OperatorRule:
    """Read from a CRD's printer columns and schema whether its objects report readiness, and how."""
    version: Manifest = next((entry for entry in crd["spec"]["versions"] if entry["name"] == version_name), {})
    columns = version.get("additionalPrinterColumns", ())
    shown = [signal for column in columns if (signal := _column_signal(column))]
    fields = dig(version, "schema", "openAPIV3Schema", "properties", "status", "properties") or {}
    has_subresource = "status" in version.get("subresources", {})
    return OperatorRule(
        ready=(READY,) if READY in shown else tuple(shown[:1]),
        writes_status=has_subresource and any(name in fields for name in ("conditions", "observedGeneration")),
    )


def _column_signal(column: Manifest) -> Signal | None:
    path, is_called_ready = column["jsonPath"], column["name"].casefold() == "ready"
    if match := _CONDITION_COLUMN.fullmatch(path):
        signal = ConditionIs(match[1])
        return signal if is_called_ready or signal in _USUAL_SIGNALS else None
    if is_called_ready and column["type"] == "boolean" and _FIELD_COLUMN.fullmatch(path):
        return FieldIs(tuple(path.split(".")[1:]), True)
    return None


def _read_status(obj: Manifest, rule: OperatorRule) -> tuple[Verdict, tuple[Signal, ...]]:
    """Return what the status says, whichever generation it is about, and the signals that say it."""

    def holding(*signals: Signal) -> Signal | None:
        return next((signal for signal in signals if signal.holds(obj)), None)

    if signal := holding(*rule.paused, *CONVENTIONS.paused):
        return Unconfirmed(f"it is paused: {signal.found(obj)}"), (signal,)
    if signal := holding(*rule.pending, *CONVENTIONS.pending):
        return Pending(signal.found(obj)), (signal,)
    if signal := holding(*rule.broken, *CONVENTIONS.broken):
        return Broken(signal.found(obj)), (signal,)
    if rule.is_unknown and not obj.get("status"):
        return Unconfirmed("it has no status, and you may not read its CRD to see whether it should"), ()
    if rule.ready:
        silent = not any(signal.is_reported(obj) for signal in rule.ready)
    else:
        silent = rule.writes_status and not obj.get("status")
    if silent:
        return Unreported("no controller has reported on it", patience=FIRST_STATUS_SECONDS), ()
    if unmet := next((signal for signal in rule.ready if not signal.holds(obj)), None):
        return Pending(unmet.found(obj)), (unmet,)
    return Ready(), rule.ready


def _with_reported_conditions(obj: Manifest, rule: OperatorRule) -> Manifest:
    """Return `obj` with the conditions that controllers have written, and only those, in `status.conditions`."""
    if not isinstance(status := obj.get("status"), dict) or not status:
        return obj
    entries = conditions(obj)
    if rule.conditions_in:
        entries = [entry for part in status.get(rule.conditions_in) or () for entry in conditions({"status": part})]
        # A parent that the route has left may keep its old entry. Of the others, the one that objects counts.
        entries.sort(key=lambda entry: (lags(obj, entry), has_status(entry, "True")))
    written = [entry for entry in entries if entry.get("lastTransitionTime") != _PLACEHOLDER_TIME]
    return obj | {"status": status | {"conditions": written}}


def _names_generation(obj: Manifest, rule: OperatorRule) -> bool:
    if rule.version_field and str(dig(obj, "status", rule.version_field)).startswith(f"{generation(obj)}-"):
        return True
    return any(observed_generation(report) == generation(obj) for report in (obj.get("status"), *conditions(obj)))
