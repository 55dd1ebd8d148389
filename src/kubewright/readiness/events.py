"""Reading Events, which say what an object's status leaves out."""

from collections.abc import Iterable

from kubewright.graph.values import Manifest, dig
from kubewright.readiness.status import seconds


def last_seen(event: Manifest) -> float:
    return seconds(dig(event, "series", "lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime"))


def latest(events: Iterable[Manifest], *reasons: str) -> Manifest | None:
    return max((event for event in events if event.get("reason") in reasons), key=last_seen, default=None)


def about_container(events: Iterable[Manifest], name: str) -> list[Manifest]:
    return [event for event in events if (dig(event, "involvedObject", "fieldPath") or "").endswith(f"{{{name}}}")]


def since_last_write(events: Iterable[Manifest], obj: Manifest) -> list[Manifest]:
    """Leave out what happened before `obj` was last changed. Both times are the cluster's, so clocks cannot differ."""
    written = last_write(obj)
    return [event for event in events if last_seen(event) >= written]


def last_write(obj: Manifest) -> float:
    """Return when anything but the status of `obj` was last written."""
    metadata = obj["metadata"]
    writes = [entry.get("time") for entry in metadata.get("managedFields", ()) if entry.get("subresource") != "status"]
    return max(map(seconds, [metadata.get("creationTimestamp"), *writes]))
