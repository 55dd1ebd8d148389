"""Reading an object's status. A custom resource's may have any shape."""

from datetime import datetime

from kubewright.graph.values import Json, Manifest, dig
from kubewright.readiness.verdict import Pending

UNOBSERVED = Pending("its controller has not seen this change yet")


def conditions(obj: Manifest) -> list[Manifest]:
    listed = dig(obj, "status", "conditions")
    return [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []


def condition(obj: Manifest, type_: str, status: str | None = None) -> Manifest:
    """The condition of this type, and of this status if one is given. Empty if there is none."""
    matches = (entry for entry in conditions(obj) if str(entry.get("type")).casefold() == type_.casefold())
    return next((entry for entry in matches if status is None or has_status(entry, status)), {})


def has_status(entry: Manifest, status: str) -> bool:
    return str(entry.get("status")).casefold() == status.casefold()


def cause(entry: Manifest) -> str:
    """The `reason: message` of a condition, a container's state or an event."""
    return joined(entry.get("reason"), entry.get("message"))


def stated(entry: Manifest) -> str:
    """A whole condition in words."""
    return joined(f"{entry.get('type')} is {entry.get('status')}", cause(entry))


def joined(*parts: Json) -> str:
    return ": ".join(str(part) for part in parts if part)


def lags(obj: Manifest, report: Json) -> bool:
    """Whether `report`, a status or one condition, says that it describes an earlier generation of `obj`."""
    observed = observed_generation(report)
    return observed is not None and observed < generation(obj)


def observed_generation(report: Json) -> int | None:
    """Argo Rollouts writes the number as a string."""
    observed = str(dig(report, "observedGeneration"))
    return int(observed) if observed.isdecimal() else None


def is_observed(obj: Manifest) -> bool:
    """For kinds whose controller always reports a generation."""
    return count(obj, "observedGeneration") >= generation(obj)


def generation(obj: Manifest) -> int:
    return dig(obj, "metadata", "generation") or 0


def count(obj: Manifest, counter: str) -> int:
    return dig(obj, "status", counter) or 0


def is_terminating(obj: Manifest | None) -> bool:
    return dig(obj, "metadata", "deletionTimestamp") is not None


def name_of(obj: Manifest) -> str:
    return str(obj["metadata"]["name"])


def seconds(timestamp: str | None) -> float:
    """Convert a Kubernetes timestamp to seconds since the epoch. A missing one counts as the epoch."""
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else 0
