import kubewright as kw
from kubewright.k8s.core import v1 as core


def change(child: kw.Child) -> None:
    if child.name == "dropped":
        child.drop()
    child.manifest["metadata"]["labels"] = {"team": "shop"}
    child.opts = kw.Options(retain_on_delete=True)


with kw.Component("app", opts=kw.Options(transforms=[change])) as app:
    kw.ConfigGroup("group", files=["group.yaml"])
ports = app.get(core.Service, "api").spec.ports
core.ConfigMap(
    "facts",
    data={
        "names": ports.apply(lambda known: ",".join(port["name"] for port in known)),
        "sum": kw.Output.all(ports[0].port, ports[-1].port).apply(lambda both: str(sum(both))),
        "target": ports[0].target_port.apply(str),
    },
)
