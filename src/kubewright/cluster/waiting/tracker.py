"""Follows one object by its UID, and never backwards in time."""

from collections.abc import Callable

from kubewright.cluster.waiting.feeds import POLL_SECONDS, Subject, is_older, namespace_of, uid_of
from kubewright.cluster.waiting.lookout import Lookout, now
from kubewright.graph.values import Manifest
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.readiness.status import is_terminating, name_of


class Tracker:
    def __init__(self, client: Client, lookout: Lookout, api: Api, live: Manifest, pause: Callable[[], float]) -> None:
        self.obj = live
        """The newest form seen."""
        self.vanished = False
        self._client, self._lookout, self._api, self._pause = client, lookout, api, pause
        self._subject = Subject(api, _by_uid, lookout.selector_for(live))
        # A feed usually lags a write by a moment, so a new object's absence from it means nothing yet.
        self._ask_at = now() + (0 if is_terminating(live) else POLL_SECONDS)
        self._departure_checked = False

    async def refresh(self) -> None:
        """Read the feed. Absence from it proves nothing, so then the server is asked."""
        if self.vanished:
            return
        uid = uid_of(self.obj)
        feed = self._lookout.feed(self._subject, namespace_of(self.obj), uid, name_of(self.obj))
        if feed and feed.state == "loading":
            return
        if feed and feed.state == "live" and (seen := feed.topics.get(uid)):
            self._advance(seen[uid])
            return
        if feed and uid in feed.departed and not self._departure_checked:
            self._advance(feed.departed[uid])
            self._departure_checked, self._ask_at = True, now()
        if self._lookout.reached(self._ask_at):
            await self._ask()
            self._ask_at = now() + self._pause()
            self._lookout.reached(self._ask_at)

    async def _ask(self) -> None:
        try:
            found = await self._client.get(self._api, namespace_of(self.obj), name_of(self.obj))
        except ApiError as error:
            if error.status != 404:
                raise
            self.vanished = await self._kind_is_gone()
            return
        if found and uid_of(found) == uid_of(self.obj):
            self._advance(found)
        else:
            self.vanished = True

    async def _kind_is_gone(self) -> bool:
        """A CRD takes its objects with it. Where only this version has gone, another is followed."""
        discovery = await self._client.discover(refresh=True)
        if other := discovery.preferred(self._api.group, self._api.kind):
            self._api = other
            return False
        return not any(broken.partition("/")[0] == self._api.group for broken in discovery.broken)

    def _advance(self, seen: Manifest) -> None:
        if not is_older(seen, self.obj):
            self.obj = seen


def _by_uid(obj: Manifest) -> list[str]:
    return [uid_of(obj)]
