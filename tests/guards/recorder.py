"""What a run really did to the cluster's objects, as a proxy saw it."""

import json
import re
from typing import NamedTuple

from support.proxy import Proxy

_PATH = re.compile(
    r"/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/(?P<namespace>[^/]+)(?=/))?/(?P<plural>[^/]+)/?(?P<name>[^/]*)"
)
_BOOKKEEPING = (
    "kubewright-state.",
    "kubewright-vault.",
    "kubewright-lock.",
    "kubewright-revision-",
    "sh.helm.release.v1.",
)


class Write(NamedTuple):
    verb: str
    """One of create, update and delete."""
    plural: str
    namespace: str
    name: str


def _content(live):
    """Without what changes whenever a controller reports status."""
    metadata = {
        key: value for key, value in live["metadata"].items() if key not in ("resourceVersion", "managedFields")
    }
    return live | {"metadata": metadata, "status": None}


class Recorder(Proxy):
    def __init__(self, kubeconfig, admin):
        super().__init__(kubeconfig)
        self._admin = admin
        self.reset()

    def reset(self):
        super().reset()
        self._before = {}
        self.inject(self._look_before, when=lambda seen: seen.writes, times=None)

    def _look_before(self, seen):
        seen.headers.pop("accept-encoding", None)
        seen.headers["accept"] = "application/json"
        if seen.method in ("PUT", "PATCH"):
            self._before[id(seen)] = self._admin(seen.path)

    def effects(self):
        """The writes that changed an object, other than state, the vault, the lock and Helm's release records."""
        found = []
        for seen in self.writes:
            place = _PATH.match(seen.path)
            if (seen.status or 0) >= 300 or place["plural"].endswith("reviews"):
                continue
            name = place["name"]
            if seen.method == "DELETE":
                verb = "delete"
            elif seen.status == 201:
                verb, name = "create", json.loads(seen.reply)["metadata"]["name"]
            elif (
                (before := self._before[id(seen)])
                and seen.reply
                and _content(before) == _content(json.loads(seen.reply))
            ):
                continue
            else:
                verb = "update"
            if not (place["plural"] in ("secrets", "leases") and name.startswith(_BOOKKEEPING)):
                found.append(Write(verb, place["plural"], place["namespace"] or "", name))
        return found
