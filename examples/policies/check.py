"""A policy: every image is pinned, and nobody new gets cluster-admin.

kubewright plan --policy "python examples/policies/check.py"
"""

import json
import sys


def objections(change):
    for highlight in change.get("highlights", []):
        image = highlight.get("after") if highlight["topic"] == "image" else None
        if image and not is_pinned(image):
            yield f"the image {image} has no fixed tag"
    manifest = change.get("manifest", {})
    grants = any(highlight["topic"] == "rbac" for highlight in change.get("highlights", []))
    if grants and manifest.get("roleRef", {}).get("name") == "cluster-admin":
        yield "it grants cluster-admin"


def is_pinned(image):
    name = image.rpartition("/")[2]
    return ":" in name and not name.endswith(":latest")


plan = json.load(sys.stdin)
found = [f"{change['kind']} {change['name']}: {text}" for change in plan["changes"] for text in objections(change)]
sys.exit("\n".join(found) or 0)
