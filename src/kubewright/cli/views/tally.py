"""Where a run stands, kept up to date in constant time for each event."""

import time

from msgspec import Struct

from kubewright.cli.views.style import ACTIONS
from kubewright.graph.events import Done, Event, Failed, Planned, Skipped, Started, Waiting
from kubewright.graph.identity import Key


class Activity(Struct):
    name: str
    status: str
    since: float
    waited: bool = False


class Tally:
    def __init__(self) -> None:
        self.active: dict[Key, Activity] = {}
        """The longest-running first."""
        self.outstanding: set[Key] = set()
        self.ended = 0
        self.failed: list[str] = []
        self.skipped = 0
        self.unconfirmed = 0

    def is_uneventful(self, event: Event) -> bool:
        """Whether it concerns an unchanged object that never had to be waited for."""
        if isinstance(event, Done) and event.unconfirmed:
            return False
        return isinstance(event, Started | Done) and event.action == "unchanged" and event.key not in self.outstanding

    def take(self, event: Event) -> Activity | None:
        """Returns the activity that the event ends."""
        match event:
            case Planned(plan):
                self.outstanding.update(change.key for change in plan.changes if change.action != "deferred")
            case Started(key, action):
                self._activity(key).status = ACTIONS[action].doing
            case Waiting(key, reason):
                activity = self._activity(key)
                activity.status, activity.waited = reason, True
            case Done(key) | Failed(key) | Skipped(key):
                if isinstance(event, Failed):
                    self.failed.append(str(key))
                elif isinstance(event, Skipped):
                    self.skipped += 1
                elif event.unconfirmed:
                    self.unconfirmed += 1
                if key in self.outstanding:
                    self.ended += 1
                    self.outstanding.remove(key)
                return self.active.pop(key, None)
        return None

    def _activity(self, key: Key) -> Activity:
        if key not in self.active:
            self.active[key] = Activity(str(key), "", time.monotonic())
            self.outstanding.add(key)
        return self.active[key]
