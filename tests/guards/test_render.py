"""What `render` prints is safe to pipe to kubectl."""

import pytest
import yaml
from support.stacks import config_map, service, thing, widgets


@pytest.mark.parametrize("flags", [["--validate=false"], ["--server-side", "--force-conflicts"]], ids=" ".join)
def test_the_server_refuses_each_object_with_a_masked_or_unknown_value(shop, kubectl, flags):
    def holders(password, address):
        return [
            thing("v1", "Secret", "login", stringData={"password": password}),
            config_map("masked", url=f"postgres://shop:{password}@db"),
            config_map("unknown", address=address),
        ]

    before = [shop.create(manifest) for manifest in holders("correct-horse", "127.96.0.9")]
    declared = [*holders("${password}", "${Service-db.spec.clusterIP}"), service("db")]
    shop.write(shop.resources("plain", declared), variables={"password": {"fn::secret": "correct-horse"}})
    rendered = shop.kw("render")
    assert "correct-horse" not in rendered.stdout + rendered.stderr

    kubectl("-n", shop.namespace, "apply", *flags, "-f", "-", input=rendered.stdout, code=None)
    assert [shop.get(live["kind"], live["metadata"]["name"]) for live in before] == before
    assert shop.uid("Service", "db"), "an object with no such value is printed as it is"
    assert rendered.stderr.strip(), "it says on standard error what it has done"


def test_a_custom_resource_has_the_namespace_that_up_would_give_it(shop):
    (namespaced_crd, namespaced), (cluster_crd, cluster_wide), (_, of_unknown_scope) = widgets(), widgets(), widgets()
    cluster_crd["spec"]["scope"] = "Cluster"
    objects = [
        namespaced_crd,
        cluster_crd,
        namespaced("namespaced"),
        namespaced("elsewhere", {"namespace": "other"}),
        cluster_wide("cluster-wide"),
        of_unknown_scope("installed-by-others"),
    ]
    shop.declare("plain", *objects)
    printed = yaml.safe_load_all(shop.kw("render").stdout)
    namespaces = {
        item["metadata"]["name"]: item["metadata"].get("namespace") for item in printed if item["kind"] == "Widget"
    }
    # The server ignores the namespace of a cluster-scoped object, so one of unknown scope is right to have it.
    assert namespaces == {
        "namespaced": shop.namespace,
        "elsewhere": "other",
        "cluster-wide": None,
        "installed-by-others": shop.namespace,
    }
