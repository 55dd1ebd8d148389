"""Passwords on a real control plane: they last, and none is lost without consent."""

import re

import pytest
from support import charts
from support.lasting import actions, losses, notes
from support.proxy import Answer

from kubewright.api import KubewrightError, RunFailed

LOGIN = 'core.Secret("login", string_data={"password": password.value})'
WITHOUT = 'core.Secret("login")'
HOOK = charts.config_map("hook", "{word: {{ quote .Values.password }} }", "{helm.sh/hook: pre-install}")
FAILING = """
    notes = {"sandbox.kubewright.dev/fail": "exit"}
    pod = {"restartPolicy": "Never", "containers": [{"name": "app", "image": "app:1"}]}
    core.Pod("failing", metadata={"annotations": notes}, spec=pod)
"""


def program(arguments='"db"'):
    return f"password = kw.Password({arguments})\n{LOGIN}"


def held(project):
    return project.secret("login")["password"]


def test_a_password_is_drawn_once_and_what_uses_it_is_checked_in_the_first_plan(project, proxy):
    stack = project.write(program(), 'kw.export("password", password.value)', kubeconfig=proxy.kubeconfig)
    plan = stack.plan()
    assert actions(plan) == {"Password/db": "create", "Secret/login": "create"}
    assert not any(change.unchecked for change in plan.changes)
    assert any(seen.path.endswith("/secrets/login") and "dryRun" in seen.query for seen in proxy.requests)
    assert not proxy.writes
    assert stack.up().outputs == {"password": "(hidden)"}
    value = held(project)
    assert re.fullmatch("[A-Za-z0-9]{32}", value) and value in project.vault()
    assert stack.outputs(show_secrets=True) == {"password": value}
    assert not stack.plan().changes
    assert [status.exists for status in stack.status()] == [True, True]
    assert value not in repr(project.events) + repr(stack.state.read())

    with pytest.raises(KubewrightError, match="would lose data: the value of Password db"):
        stack.destroy()
    stack.destroy(allow_data_loss=True)
    assert not project.vault()


def test_a_rotation_draws_a_new_value_and_another_form_needs_consent(project):
    project.write(program('"db", alphabet="abcdef", rotation=1')).up()
    first = held(project)
    for same in ('alphabet="fedcbaa", rotation="1"', 'alphabet="abcdef"'):
        assert not project.write(program(f'"db", {same}')).plan().changes
    ignoring = '"db", length=8, opts=kw.Options(ignore_changes=["length", "alphabet"])'
    assert not project.write(program(ignoring)).plan().changes

    stack = project.write(program('"db", alphabet="abcdef", rotation=1, length=12'))
    assert losses(stack.plan()) == ["the value of Password db"]
    with pytest.raises(KubewrightError, match="--allow-data-loss"):
        stack.up()
    assert held(project) == first

    stack = project.write(program('"db", alphabet="abcdef", rotation=2, length=12'))
    assert actions(stack.plan()) == {"Password/db": "replace", "Secret/login": "update"}
    stack.up()
    assert re.fullmatch("[a-f]{12}", held(project))
    assert held(project) in project.vault() and first not in project.vault()


def test_a_rename_loses_the_value_unless_it_names_the_former_one(project):
    project.write(program('"db", opts=kw.Options(retain_on_delete=True)')).up()
    value = held(project)
    plan = project.write(program('"main"')).plan()
    assert losses(plan) == ["the value of Password db"] and 'renamed_from="db"' in notes(plan)
    with pytest.raises(KubewrightError, match="would share its value"):
        project.write(program('"main", renamed_from="db"'), 'kw.Password("db")').plan()

    stack = project.write(program('"main", renamed_from="db"'))
    assert losses(stack.plan(targets=["db"])) == ["the value of Password db"]
    assert actions(stack.plan()) == {"Password/main": "create", "Password/db": "forget"}
    stack.up()
    assert held(project) == value and project.vault().count(value) == 1
    assert not project.write(program('"main"')).plan().changes

    project.write(WITHOUT).up(allow_data_loss=True)
    assert value not in project.vault()


def test_protect_refuses_every_way_of_losing_it(project):
    protected = "opts=kw.Options(protect=True)"
    project.write(program(f'"db", {protected}')).up()
    for text in (program(f'"db", rotation=2, {protected}'), program(f'"db", length=9, {protected}'), WITHOUT):
        with pytest.raises(KubewrightError, match="Password db: it is protected"):
            project.write(text).up(allow_data_loss=True)
    project.write(program(f'"main", renamed_from="db", {protected}')).up()


def test_a_lost_vault_is_a_loss_and_the_value_can_be_put_back(project):
    stack = project.write(program())
    stack.up()
    value, backup = held(project), project.admin(project.vault_path)
    project.write(program('"db", rotation=2')).up()
    project.admin(project.vault_path, "PATCH", {"data": backup["data"]})
    assert "gone from the vault" in losses(stack.plan())[0]
    project.admin(project.vault_path, "DELETE")
    assert "not in Secret" in stack.status()[0].verdict.reason
    with pytest.raises(KubewrightError, match="the value of Password db, which is gone from the vault"):
        stack.up()

    project.write(program(f'"db", initial="{value}"')).up(allow_data_loss=True)
    assert held(project) == value
    assert not project.write(program()).plan().changes


def test_a_new_value_does_not_silently_overwrite_a_secret_that_the_stack_never_wrote(project):
    login = {"metadata": {"name": "login"}, "stringData": {"password": "from-before"}}
    project.admin(project.path("secrets", "").rstrip("/"), "POST", login)
    with pytest.raises(KubewrightError, match=r"would lose data: the present data\.password of Secret"):
        project.write(program()).up(adopt=True)
    project.write(program('"db", initial="from-before"')).up(adopt=True)

    project.admin(project.vault_path, "DELETE")
    project.admin(project.path("secrets", "kubewright-state.shop.default"), "DELETE")
    assert len(losses(project.write(program()).plan())) == 1


def test_a_user_who_may_not_read_the_vault_gets_no_new_value(project):
    project.write(program(), 'core.ConfigMap("plain")').up()
    names = ["login", "kubewright-state.shop.default"]
    kubeconfig, _ = project.account(
        {"apiGroups": [""], "resources": ["secrets"], "resourceNames": names, "verbs": ["get"]},
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list", "patch"]},
    )
    stack = project.stack(kubeconfig=kubeconfig)
    assert actions(stack.plan()) == {"Secret/login": "deferred"}
    with pytest.raises(KubewrightError, match=r"kubewright-vault.shop.default, which you may not read"):
        stack.up(allow_data_loss=True)


def test_nothing_is_written_until_the_vault_has_the_value(project, proxy):
    charts.write_chart(project.folder / "chart", {"hook.yaml": HOOK})
    chart = 'kw.Chart("chart", chart="./chart", values={"password": password.value})'
    late = 'core.Secret("late", string_data={"url": kw.format("{}@{}", password.value, first.metadata.uid)})'
    parts = 'first = core.ConfigMap("first")', program('"db", opts=kw.Options(depends_on=[first])'), chart, late
    # A Namespace is otherwise among the very first writes.
    early = f'core.Namespace("{project.namespace}-annex", metadata={{"annotations": {{"word": password.value}}}})'
    stack = project.write(*parts, early, kubeconfig=proxy.kubeconfig)
    proxy.inject(Answer(403, "not now"), method="PUT", path="kubewright-vault", times=1)
    with pytest.raises(RunFailed, match=r"Password db.*not now"):
        stack.up()
    assert not any(seen.method == "PATCH" or "/configmaps" in seen.path for seen in proxy.writes)
    stack.up()
    assert project.secret("late")["url"].startswith(held(project))
    assert project.config_map("hook") == {"word": held(project)}
    project.admin(f"/api/v1/namespaces/{project.namespace}-annex", "DELETE")


def test_a_target_never_gets_a_value_that_is_not_kept(project):
    stack = project.write(program())
    with pytest.raises(KubewrightError, match="Password db: a target waits for it"):
        stack.up(targets=["login"])
    stack.up(targets=["login", "db"])
    assert not project.write(program('"db", rotation=2')).plan(targets=["login"]).changes


def test_a_password_is_targeted_by_the_class_of_its_component(project):
    stack = project.write("class Database(kw.Component): ...", 'with Database("main"): kw.Password("db")')
    assert actions(stack.plan(targets=["Database/main"])) == {"Password/db": "create"}


def test_a_saved_plan_holds_for_new_values_and_binds_their_inputs(project):
    saved = project.folder / "plan.json"
    more = """
        suffix = kw.Password("suffix", length=16, alphabet="abcdef", secret=False)
        core.ConfigMap("named", metadata={"name": kw.format("web-{}", suffix.value)}, data={"at": suffix.value})
        tls = kw.Certificate("web", dns_names=["web"], issuer=kw.Certificate("ca", is_ca=True))
        core.Secret("tls", type="kubernetes.io/tls", string_data={"tls.crt": tls.cert, "tls.key": tls.key})
        kw.export("suffix", suffix.value)
    """
    assert actions(project.write(program(), more).plan(save_to=saved))["ConfigMap/named"] == "deferred"
    with pytest.raises(KubewrightError, match="with other values: create Password db"):
        project.write(program('"db", length=8'), more).up(saved_plan=saved)
    stack = project.write(program(), more)
    suffix = stack.up(saved_plan=saved).outputs["suffix"]
    assert project.config_map(f"web-{suffix}") == {"at": suffix}
    assert not stack.plan().changes


def test_undoing_a_failed_rotation_keeps_both_values(project):
    project.write(program()).up()
    old = held(project)
    with pytest.raises(RunFailed):
        project.write(program('"db", rotation=2'), FAILING).up(rollback_on_failure=True)
    assert held(project) == old and not project.write(program()).plan().changes
    kept = project.vault()
    project.write(program('"db", rotation=2')).up()
    assert held(project) != old and held(project) in kept


def test_a_rollback_brings_the_vault_and_the_secret_back_together(project):
    def roll_back(revision, **options):
        plans = []
        project.stack().rollback(revision, approve=lambda plan: plans.append(plan) or True, **options)
        return plans[0]

    project.write(program()).up()
    first = held(project)
    project.write(program('"db", rotation=2')).up()
    second = held(project)
    plan = roll_back(1)
    assert actions(plan) == {"Password/db": "replace", "Secret/login": "update"}
    assert "the current value of Password db, such as a database, keeps it" in notes(plan)
    assert held(project) == first and not project.write(program()).plan().changes

    project.write(program('"main", renamed_from="db"')).up()
    project.write(program('"main", rotation=2')).up()
    assert held(project) == second
    assert actions(roll_back(2)) == {"Password/db": "create", "Password/main": "forget"}

    project.write(WITHOUT).up(allow_data_loss=True)
    removed = project.stack().history()[-1].revision
    assert actions(roll_back(2)) == {"Password/db": "create", "Secret/login": "update"}
    assert held(project) == second and not project.write(program('"db", rotation=2')).plan().changes
    with pytest.raises(KubewrightError, match="would lose data: the value of Password db"):
        roll_back(removed)
    assert not {first, second} & set(re.findall(r"\w+", repr(project.events)))
