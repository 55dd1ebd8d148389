"""Resources of YAML programs that use GKE."""


def cluster(options=None, **fields):
    properties = {"project": "acme", "location": "europe-west1", **fields}
    return {"type": "gke:Cluster", "properties": properties, "options": options or {}}


def pool(options=None, **fields):
    return {"type": "gke:NodePool", "properties": {"cluster": "prod", **fields}, "options": options or {}}


def on(cluster_name, type_, **properties):
    return {"type": f"kubernetes:{type_}", "properties": properties, "options": {"cluster": f"${{{cluster_name}}}"}}
