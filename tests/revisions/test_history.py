"""Each run that writes is a numbered revision."""

import json
import shlex
import subprocess
from copy import copy

import pytest
from support.commands import KUBEWRIGHT
from support.proxy import Answer, Proxy
from support.released import REPOSITORY, released_environment
from support.stacks import config_map, deployment, thing
from support.waiting import eventually

from kubewright.api import KubewrightError, RunFailed

MISSING_IMAGE = {"annotations": {"sandbox.kubewright.dev/fail": "image-pull"}}


def git(shop, *args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *args], cwd=shop.folder, check=True, capture_output=True, text=True).stdout


def test_a_revision_says_who_made_it_and_from_what(shop, kubectl):
    shop.declare("plain", config_map("settings", level="1"))
    git(shop, "init")
    git(shop, "add", ".")
    git(shop, "commit", "-m", "first")
    assert "This is revision 1." in shop.kw("up", "--yes", "-m", "first \x1b[2J one").stdout
    assert shop.deploy().revision is None
    shop.declare("plain", config_map("settings", level="2"))
    shop.deploy()

    user = json.loads(kubectl("auth", "whoami", "-o", "json"))["status"]["userInfo"]["username"]
    commit = git(shop, "rev-parse", "HEAD").strip()
    history = shop.kw("history", "--json").json
    assert [(run["revision"], run["user"], run["commit"], run["clean"]) for run in history] == [
        (1, user, commit, True),
        (2, user, commit, False),
    ]
    table = shop.kw("history").stdout
    assert "first \\x1b[2J one" in table and f"{commit[:10]}-dirty" in table
    assert "Its history goes from 1 to 2" in shop.kw("history", "3", code=1).stderr
    shop.roll_back()
    assert shop.elsewhere.history()[-1].clean is True


def test_the_commands_of_the_manual(shop):
    shop.declare("plain", config_map("cache", size="1"))
    shop.deploy()
    shop.declare("plain", config_map("cache", size="2"))
    block = (REPOSITORY / "docs/how-to/rollback.md").read_text("utf-8").split("```sh\n")[1].partition("```")[0]
    shown = [shop.kw(*shlex.split(line)[1:]).stdout for line in block.splitlines()]
    assert "Raise the cache size" in shown[1] and '~ data.size: "1" -> "2"' in shown[2]
    assert "going back to revision 1" in shown[3] and shop.get("ConfigMap", "cache")["data"] == {"size": "1"}


def test_a_failed_run_lists_what_it_wrote_and_a_rollback_mends_it(shop):
    shop.declare("plain", deployment("web", image="web:1"), config_map("old"))
    shop.deploy(wait=True)
    with pytest.raises(KubewrightError, match="no earlier revision"):
        shop.roll_back()
    shop.declare("plain", deployment("web", image="web:2", **MISSING_IMAGE))
    with pytest.raises(RunFailed):
        shop.deploy(wait=True)

    failed = shop.elsewhere.revision(2)
    (write,) = failed.writes
    assert (failed.run.result, failed.run.changes, write.outcome) == ("failed", {"update": 1}, "written")
    assert ("web:1", "web:2") in [(field.before, field.after) for field in write.diff] and "image" in write.failure
    with pytest.raises(KubewrightError, match="its result is 'failed'"):
        shop.roll_back(2)
    shop.roll_back(wait=True)
    assert shop.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]["image"] == "web:1"


def test_a_killed_run_is_in_the_history(shop):
    shop.declare("plain", config_map("settings", level="1"))
    shop.deploy()
    slow = deployment("web", annotations={"sandbox.kubewright.dev/start-delay": "600"})
    shop.declare("plain", config_map("settings", level="2"), slow)
    with subprocess.Popen([*KUBEWRIGHT, "up", "--yes", "--kubeconfig", shop.kubeconfig], cwd=shop.folder) as process:
        eventually(lambda: shop.get("Deployment", "web") and 2 in shop.kept_revisions())
        process.kill()

    killed = shop.elsewhere.revision(2)
    assert killed.run.result == "unfinished"
    assert {(write.key.name, write.outcome) for write in killed.writes} == {("settings", "planned"), ("web", "planned")}
    shop.roll_back()
    assert (shop.get("ConfigMap", "settings")["data"], shop.uid("Deployment", "web")) == ({"level": "1"}, None)
    assert shop.elsewhere.revision(2).writes == killed.writes


def test_the_last_ten_are_kept_and_targeted_runs_push_none_out(shop):
    def deploy(level, **options):
        shop.declare("plain", config_map("settings", level=str(level)))
        shop.deploy(**options)

    for level in range(1, 13):
        deploy(level)
    assert shop.kept_revisions() == list(range(3, 13))
    assert shop.elsewhere.revision(2).writes is None
    with pytest.raises(KubewrightError, match="only for the last 10"):
        shop.roll_back(2)
    deploy(13, targets=["settings"])
    with pytest.raises(KubewrightError, match="only its targets"):
        shop.roll_back(13)
    shop.roll_back(3)
    assert shop.get("ConfigMap", "settings")["data"] == {"level": "3"}
    shop.elsewhere.destroy()
    assert shop.list("Secret") == []


def test_shown_secrets_and_secret_messages_are_not_recorded(shop):
    for password in ("correct-horse", "battery-staple"):
        shop.declare("plain", thing("v1", "Secret", "login", stringData={"password": password}))
        shop.deploy(show_secrets=True, message=f"now {password}")
    revision = shop.elsewhere.revision(2)
    assert revision.run.message == "now (hidden)"
    assert [(field.before, field.after) for field in revision.writes[0].diff] == [("(hidden)", "(hidden)")]


def test_a_revision_that_cannot_be_kept_does_not_fail_the_run(shop, kubeconfig):
    shop.declare("plain", config_map("settings"))
    with Proxy(kubeconfig) as proxy:
        proxy.inject(Answer(403, "exceeded quota"), times=None, when=lambda seen: b"kubewright-revision-" in seen.body)
        result = shop.kw("up", "--yes", "--kubeconfig", proxy.kubeconfig)
    assert "no rollback can return to revision 1" in result.stdout + result.stderr
    assert [(run.result, run.restorable) for run in shop.elsewhere.history()] == [("succeeded", False)]


def test_a_lost_or_foreign_revision_is_refused(shop):
    for level in "123":
        shop.declare("plain", config_map("settings", level=level))
        shop.deploy()
    shop.admin(shop.path("Secret", "kubewright-revision-2.shop.default"), "DELETE")
    with pytest.raises(KubewrightError, match="no longer has the objects of revision 2"):
        shop.roll_back()
    shop.admin(shop.path("Secret", "kubewright-state.shop.default"), "DELETE")
    shop.declare("plain", config_map("settings", level="anew"))
    assert shop.deploy().revision == 1
    assert shop.kept_revisions() == [1] and b"anew" in shop.revision_bytes(1)


def test_a_stack_of_the_first_release_gains_revisions(shop, tmp_path):
    released = copy(shop)
    released.env = shop.env | released_environment(tmp_path, shop.kubeconfig)
    for level, deploy in enumerate([released.up, released.up, shop.deploy, shop.deploy], 1):
        shop.declare("plain", config_map("settings", level=str(level)))
        deploy()
    history = shop.elsewhere.history()
    assert [(run.revision, run.restorable) for run in history] == [(1, False), (2, False), (3, True), (4, True)]
    shop.roll_back()
    assert shop.get("ConfigMap", "settings")["data"] == {"level": "3"}
