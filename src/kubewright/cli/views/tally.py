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

    def is_no_news(self, event: Event) -> bool:
        """Whether it concerns an unchanged object that never had to be waited for."""
        return isinstance(event, Started | Done) and event.action == "unchanged" and event.key not in self.outstanding

    def take(self, event: Event, shown: Event) -> Activity | None:
        """`shown` is `event` redacted, which may make two keys alike. Returns the activity that the event ends."""
        match event, shown:
            case Planned(plan), _:
                self.outstanding.update(change.key for change in plan.pending if change.action != "deferred")
            case Started(key, action), Started(name):
                self._activity(key, name).status = ACTIONS[action].doing
            case Waiting(key), Waiting(name, reason):
                activity = self._activity(key, name)
                activity.status, activity.waited = reason, True
            case (Done(key) | Failed(key) | Skipped(key), _):
                if isinstance(shown, Failed):
                    self.failed.append(str(shown.key))
                self.skipped += isinstance(shown, Skipped)
                self.ended += key in self.outstanding
                self.outstanding.discard(key)
                return self.active.pop(key, None)
        return None

    def _activity(self, key: Key, name: Key) -> Activity:
        if key not in self.active:
            self.active[key] = Activity(str(name), "", time.monotonic())
            self.outstanding.add(key)
        return self.active[key]
