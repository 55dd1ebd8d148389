import pytest
from support.stacks import config_map
from support.waiting import eventually


class Widgets:
    def __init__(self, site):
        self.site, self.group = site, f"{site.namespace}.example.com"
        self.name = f"widgets.{self.group}"

    def crd(self, *versions):
        """The first version is the stored one."""
        names = {"kind": "Widget", "plural": "widgets"}
        listed = [one | {"storage": one is versions[0]} for one in versions]
        spec = {"group": self.group, "scope": "Namespaced", "names": names, "versions": listed}
        kind = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
        return kind | {"metadata": {"name": self.name}, "spec": spec}

    def one(self, version, name="ours", **spec):
        return {"apiVersion": f"{self.group}/{version}", "kind": "Widget", "metadata": {"name": name}, "spec": spec}

    def live(self, name="ours", version="v1"):
        return self.site.get(f"widgets.{version}.{self.group}", name)

    def apply(self, manifest):
        self.site.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", input=manifest)

    def install(self, *versions):
        self.apply(self.crd(*versions))
        wanted = {f"{self.group}/{one['name']}" for one in versions}
        eventually(lambda: {line for line in self.site.kubectl("api-versions").split() if self.group in line} == wanted)


def version(name, fields="ab", **more):
    spec = {"type": "object", "properties": {field: {"type": "string"} for field in fields}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    return {"name": name, "served": True, "schema": schema, **more}


BETA, GA = version("v1beta1"), version("v1")


@pytest.fixture
def widgets(site):
    made = Widgets(site)
    yield made
    site.kubectl("delete", "crd", made.name, "--ignore-not-found", "--wait=false")


def test_from_beta_to_ga_and_then_without_beta(site, widgets):
    site.declare(widgets.crd(BETA), widgets.one("v1beta1", a="1", b="2"))
    site.up()
    widgets.apply(widgets.one("v1beta1", "theirs", a="1"))
    uid = widgets.live(version="v1beta1")["metadata"]["uid"]
    site.declare(widgets.crd(BETA, GA), widgets.one("v1", a="1", b="2"))
    site.up()
    site.declare(widgets.crd(GA), widgets.one("v1", a="1", b="2"))
    site.killed_up(path="/widgets/theirs")
    assert "storage migration: its objects (2)" in site.up().stdout
    assert site.changes() == []
    assert widgets.live()["metadata"]["uid"] == uid
    assert site.get("crd", widgets.name)["status"]["storedVersions"] == ["v1"]
    widgets.apply(widgets.one("v1", "theirs", b="3"))
    assert widgets.live("theirs")["spec"] == {"b": "3"}


def test_one_run_can_move_prune_and_drop_but_never_loses_a_strangers_field(site, widgets):
    site.declare(widgets.crd(BETA), widgets.one("v1beta1", a="1", b="2"), widgets.one("v1beta1", "stale"))
    site.up()
    widgets.apply(widgets.one("v1beta1", "theirs", b="2"))
    slim = widgets.crd(version("v1", "a"))
    site.declare(slim, widgets.one("v1", a="2"))
    assert "theirs would lose spec.b as v1" in site.up(code=1).stderr
    widgets.apply(widgets.one("v1beta1", "theirs", a="1"))
    site.declare(slim, widgets.one("v1beta1", a="2"))
    assert f"Write it as {widgets.group}/v1." in site.up(code=1).stderr
    site.declare(slim, widgets.one("v1", a="2"))
    site.up()
    assert widgets.live()["spec"] == {"a": "2"} and widgets.live("stale") is None


def test_a_version_that_someone_else_deprecates_and_removes(site, widgets):
    widgets.install(GA, BETA | {"deprecated": True})
    widgets.apply(widgets.one("v1", "theirs", a="1"))
    patches = {"tune": widgets.one("v1beta1", "theirs", b="2")}
    site.declare(*(widgets.one("v1beta1", name, a="1", b="2") for name in ("ours", "stale", "last")), patches=patches)
    site.up()
    plan = site.kw("plan", "--json").json
    assert plan["changes"] == [] and "v1beta1 Widget is deprecated" in plan["notes"][0]

    widgets.install(GA)
    assert f"serves Widget as {widgets.group}/v1." in site.kw("plan", code=1).stderr
    site.kw("status", "--detailed-exitcode")
    site.declare(widgets.one("v1", a="3"), config_map("settings"))
    site.up("--target", "ours", "--target", "stale", "--target", "theirs")
    assert widgets.live()["spec"] == {"a": "3"} and widgets.live("stale") is None
    site.kw("destroy", "--yes")
    assert [one["spec"] for one in site.get(widgets.name)["items"]] == [{"a": "1"}]


def test_a_group_move_is_an_update(site):
    policy = {"kind": "NetworkPolicy", "metadata": {"name": "closed"}, "spec": {"podSelector": {}}}
    site.declare(policy | {"apiVersion": "extensions/v1beta1"}, state="file:state.json")
    assert "as networking.k8s.io/v1" in site.kw("plan", code=1).stderr
    site.declare(policy | {"apiVersion": "networking.k8s.io/v1"}, state="file:state.json")
    site.up()
    # As a cluster before 1.16 would have left it.
    state = site.directory / "state.json"
    state.write_text(state.read_text().replace("networking.k8s.io/v1", "extensions/v1beta1"))
    site.declare(
        policy | {"apiVersion": "networking.k8s.io/v1", "spec": {"policyTypes": ["Egress"]}}, state="file:state.json"
    )
    (change,) = site.changes()
    assert (change["action"], change["diff"][0]["path"]) == ("update", "apiVersion")


def test_a_crd_in_a_removed_version_stops_the_plan(site):
    site.declare(Widgets(site).crd(GA) | {"apiVersion": "apiextensions.k8s.io/v1beta1"})
    assert "It serves CustomResourceDefinition as apiextensions.k8s.io/v1" in site.kw("plan", code=1).stderr
