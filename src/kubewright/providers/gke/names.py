"""How clusters and pools are named: in the API's paths, and as keys."""

import re

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.values import Json

GROUP = "container.googleapis.com"
API_VERSION = f"{GROUP}/v1"
OWNER_LABEL = "kubewright-stack"

_FORMATS = {
    "name": (r"[a-z]([-a-z0-9]{0,38}[a-z0-9])?", "up to 40 lower-case letters, digits and hyphens, from a letter"),
    "project": (r"([a-z0-9][-a-z0-9.]*:)?[a-z0-9][-a-z0-9]*", "the ID of a Google Cloud project, such as shop-prod"),
    "location": (r"[a-z][-a-z0-9]*", "a zone or a region, such as europe-west1-b or europe-west1"),
}
_FULL_NAME = re.compile(r"projects/([^/]+)/locations/([^/]+)/clusters/([^/]+)")


def _checked(field: str, value: Json, format_name: str = "") -> str:
    pattern, words = _FORMATS[format_name or field]
    if not (isinstance(value, str) and re.fullmatch(pattern, value)):
        problem = "is missing" if value is None else f"cannot be {value!r}"
        raise KubewrightError(f"`{field}` {problem}", remedy=f"Give {words}.")
    return value


def cluster_key(project: Json, location: Json, name: Json, field: str = "name") -> Key:
    place = f"{_checked('project', project)}/{_checked('location', location)}"
    return Key(GROUP, "GkeCluster", place, _checked(field, name, "name"))


def parse_cluster(text: Json) -> Key | None:
    """The key of a cluster's full name; None for anything else."""
    match = _FULL_NAME.fullmatch(text) if isinstance(text, str) else None
    return cluster_key(match[1], match[2], match[3], "cluster") if match else None


def pool_key(cluster: Key, name: Json) -> Key:
    return Key(GROUP, "GkeNodePool", f"{cluster.namespace}/{cluster.name}", _checked("name", name))


def cluster_of(key: Key) -> Key:
    """Return the key of a pool's cluster. A cluster's own key is returned as it is."""
    project, location, name, *_ = *key.namespace.split("/"), key.name
    return Key(GROUP, "GkeCluster", f"{project}/{location}", name)


def full_name(key: Key) -> str:
    levels = ("projects", "locations", "clusters", "nodePools")
    return "/".join(map("/".join, zip(levels, (*key.namespace.split("/"), key.name), strict=False)))


def parent_name(key: Key) -> str:
    return full_name(key).rsplit("/", 2)[0]


def is_zone(location: str) -> bool:
    """A zone's name is its region's and a suffix, as in europe-west1-b."""
    return location.count("-") > 1
