"""One program in each of Pulumi's languages, with resources inside `apply`."""

import subprocess

import pytest
from support.commands import KUBEWRIGHT
from support.proxy import DROP

from kubewright.api import KubewrightError

PASSWORD = "correct-horse"
slow = [pytest.mark.slow, pytest.mark.timeout(1800)]
LANGUAGES = ["python", *(pytest.param(language, marks=slow) for language in ("nodejs", "go", "java"))]


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("KUBEWRIGHT_SECRET_PASSWORD", PASSWORD)


def actions(plan):
    return {change.name.partition("-")[0]: change.action for change in plan.changes}


@pytest.mark.parametrize("language", LANGUAGES)
def test_it_deploys_converges_and_prunes_only_after_a_good_end(project_in, live, language):
    project, events = project_in(language), []
    finished = project.stack(events.append, level="info", extra=True).up(timeout=60)
    maps, address = live("configmaps"), live("services")["web"]["spec"]["clusterIP"]
    assert finished.outputs == {"address": address, "password": "(hidden)"} and PASSWORD not in repr(events)
    assert maps["address"]["data"] == {"ip": address}
    assert maps["nested"]["data"] == {"uid": maps["address"]["metadata"]["uid"]}
    (web,) = live("deployments").values()
    assert maps[web["spec"]["template"]["spec"]["containers"][0]["envFrom"][0]["configMapRef"]["name"]]["data"] == {
        "level": "info"
    }
    if language != "python":
        assert project_in("python").stack(level="info", extra=True).plan().changes == ()
    assert project.stack(level="info", extra=True).up(timeout=60).revision is None

    plans = []
    with pytest.raises(KubewrightError, match="half way"):
        project.stack(level="info", crash=True).up(approve=lambda plan: plans.append(plan) or True, timeout=60)
    assert actions(plans[0]) == {"extra": "delete"} and live("configmaps").keys() == maps.keys()

    project.stack(level="debug").up(timeout=60)
    assert live("configmaps").keys() == maps.keys() - {"extra"}
    (rolled,) = live("deployments").values()
    assert rolled["metadata"]["uid"] == web["metadata"]["uid"] and rolled["spec"]["template"] != web["spec"]["template"]
    project.stack().destroy(wait=False)
    assert live("configmaps") == {}


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_killed_run_is_finished_by_the_next(project_in, live, proxy, language):
    def kill(_):
        process.kill()
        return DROP

    proxy.inject(kill, path="/configmaps/address", when=lambda seen: seen.writes)
    project = project_in(language)
    where = ["--kubeconfig", proxy.kubeconfig, "-n", project.namespace]
    process = subprocess.Popen([*KUBEWRIGHT, "up", "--yes", "--config", "level=info", *where], cwd=project.folder)
    process.wait()
    assert process.returncode < 0 and "web" in live("services") and "address" not in live("configmaps")
    project.stack(level="info").up(timeout=60)
    assert len(live("configmaps")) == 3 and len(live("deployments")) == 1
    assert len(project.stack().state.read().records) == 6
