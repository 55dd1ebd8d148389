"""What mypy and pyright make of programs."""

import pytest
from support.programs import mypy, pyright, write_project

GOOD = """
    from typing import Any, assert_type

    from kubewright.k8s.core.v1 import Container

    db = kw.ConfigGroup("db", files=["db.yaml"])
    db_service = db.get(core.Service, "db")
    labels = {"app": "web"}
    sidecar: Container = {"name": "proxy", "resources": {"limits": {"cpu": 1, "memory": "1Gi"}}}
    web = apps.Deployment(
        "web",
        spec={
            "replicas": kw.config.get("replicas", int, default=2),
            "selector": {"matchLabels": labels},
            "template": {
                "metadata": {"labels": db_service.metadata.labels},
                "spec": {"containers": [sidecar, {
                    "name": "web",
                    "image": "nginx:1.27",
                    "imagePullPolicy": "Always",
                    "env": [{"name": "DB_HOST", "value": db_service.spec.cluster_ip}],
                }]},
            },
        },
        opts=kw.Options(depends_on=[db], timeouts="90s", cluster=kw.Cluster("other", context="b")),
    )
    core.Service("copy", spec={"ports": db_service.spec.ports, "selector": web.spec.selector.match_labels})
    apps.Deployment.patch("dns", spec={"replicas": 3})
    kw.Chart("chart", chart="./chart", values={"password": kw.config.secret("password")})

    ip = assert_type(db_service.spec.cluster_ip, kw.Output[str])
    port = assert_type(db_service.spec.ports[0].port, kw.Output[int])
    assert_type(web.metadata.labels["app"], kw.Output[str])
    assert_type(core.Secret.read("theirs").data["key"], kw.Output[str])
    assert_type(ip.apply(len), kw.Output[int])
    assert_type(ip.apply(lambda _: port), kw.Output[int])
    assert_type(ip.apply(lambda text: text.split("."))[0], kw.Output[str])
    assert_type(ip.or_else("none"), kw.Output[str])
    assert_type(ip.or_else(ip), kw.Output[str])
    assert_type(kw.secret(ip), kw.Output[str])
    assert_type(kw.Output.all(ip, port), kw.Output[tuple[str, int]])
    assert_type(kw.Output.all(kw.ConfigFile("f", file="f.yaml").resources), kw.Output[tuple[list[dict[str, Any]]]])
    assert_type(kw.config.get("zones", list[str]), list[str])
    custom = kw.CustomResource("w", api_version="a.test/v1", kind="W", spec={"ip": ip})
    assert_type(custom.metadata.name, kw.Output[str])
    core.ConfigMap("c", data={"a": custom.status.address, "b": kw.format("{}", port)})
"""
BAD = {
    'core.Pod("p", spec={"containers": [{"name": "a", "imagee": "b"}]})': "imagee",
    'core.Pod("p", spec={"containers": [{"image": "b"}]})': "name",
    'core.Service("s", spec={"ports": [{"port": "80"}]})': "int",
    'core.Service("s", spec={"type": "Balancer"})': "Balancer",
    'core.Service("s", spec={"ports": [{"port": core.Pod("p").metadata.name}]})': "Output[str]",
    'print(core.Service("s").spec.cluster_ipp)': "cluster_ipp",
    'apps.Deployment.patch("d", spec={"replicass": 1})': "replicass",
    'kw.Chart("c", chart="c", valeus={})': "valeus",
    "kw.Options(protectt=True)": "protectt",
    "print(kw.Chartt)": "Chartt",
}


@pytest.mark.parametrize("check", [mypy, pyright])
def test_good_programs_pass_and_each_mistake_is_named(check, tmp_path):
    (write_project(tmp_path, GOOD) / "__main__.py").rename(tmp_path / "good.py")
    (write_project(tmp_path, "\n".join(BAD)) / "__main__.py").rename(tmp_path / "bad.py")
    complaints = check(tmp_path, "good.py", "bad.py")
    assert [line for line in complaints if not line.startswith("bad.py")] == []
    for number, word in enumerate(BAD.values(), start=4):
        assert word in "".join(line for line in complaints if line.startswith(f"bad.py:{number}:")), complaints
    if check is mypy:
        assert 'Extra key "imagee" for TypedDict "Container"' in complaints[0]
