"""An admission policy's refusal comes before the first write."""

import pytest
from guards.shop import Shop, chart_and_release, hook, plain
from support.commands import kubectl_for
from support.stacks import deployment, job, thing
from support.waiting import eventually
from support.worlds import Admin

from kubewright.sandbox.binaries import kubernetes_version
from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.settings import SandboxOptions

# In Kubernetes 1.29, admission policies are in beta and off by default.
IS_BETA = kubernetes_version().startswith("1.29.")
API = f"admissionregistration.k8s.io/{'v1beta1' if IS_BETA else 'v1'}"
FLAGS = ("--feature-gates=ValidatingAdmissionPolicy=true", f"--runtime-config={API}=true") if IS_BETA else ()
STRICT = {"labels": {"policy": "strict"}}
FROZEN = {"labels": {"policy": "frozen"}}
REFUSAL = "the house rules forbid this"


def add_policy(admin, name, operation, match):
    """Refuse this operation on every Deployment that matches."""
    rule = {"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments"], "operations": [operation]}
    policy = {"matchConstraints": {"resourceRules": [rule]}}
    # An edit by hand is let through, so that a test can cause drift.
    by_hand = "has(object.metadata.annotations) && 'by-hand' in object.metadata.annotations"
    is_first = "oldObject != null && oldObject.metadata.generation == 1"
    policy["validations"] = [{"expression": f"{by_hand} && {is_first}", "message": REFUSAL}]
    binding = {"policyName": name, "validationActions": ["Deny"], "matchResources": match}
    admin(
        f"/apis/{API}/validatingadmissionpolicies", "POST", thing(API, "ValidatingAdmissionPolicy", name, spec=policy)
    )
    admin(
        f"/apis/{API}/validatingadmissionpolicybindings",
        "POST",
        thing(API, "ValidatingAdmissionPolicyBinding", name, spec=binding),
    )


@pytest.fixture(scope="module")
def cluster_with_policies(safe_environment):
    """A cluster of its own, since a policy changes how every run in the cluster checks its plan."""
    sandbox = Sandbox.named("admission")
    path = sandbox.up(SandboxOptions(controllers=False, webhooks=True, apiserver_flags=FLAGS))
    admin, kubectl = Admin(path), kubectl_for(path)
    add_policy(admin, "frozen", "UPDATE", {"objectSelector": {"matchLabels": FROZEN["labels"]}})
    add_policy(admin, "strict", "CREATE", {"namespaceSelector": {"matchLabels": STRICT["labels"]}})
    admin("/api/v1/namespaces", "POST", thing("v1", "Namespace", "probe", STRICT))
    probe = ["create", "--dry-run=server", "-n", "probe", "-f", "-"]
    eventually(lambda: not kubectl(*probe, input=deployment("probe"), code=None))
    yield path
    sandbox.down()


@pytest.fixture
def shop(cluster_with_policies, tmp_path):
    with Shop(cluster_with_policies, tmp_path) as opened:
        yield opened


@chart_and_release
@pytest.mark.parametrize("update", ["upgrade", "repair of drift"])
def test_an_update_that_a_policy_refuses_fails_the_plan(shop, source, update):
    shop.declare(source, deployment("web", FROZEN))
    shop.up()
    if update == "upgrade":
        shop.declare(source, deployment("web", FROZEN, image="nginx:2"))
    else:
        shop.edit("Deployment", "web", {"metadata": {"annotations": {"by-hand": "yes"}}, "spec": {"replicas": 5}})
    assert REFUSAL in shop.kw("plan", code=1).stderr


@pytest.mark.parametrize("source", ["plain", "Chart", "Release"])
def test_no_migration_runs_in_a_new_namespace_whose_policy_refuses_the_deployment(shop, source):
    name = f"{shop.namespace}-new"
    migrate, web = job("migrate"), deployment("web", {"namespace": name})
    migrate["metadata"]["namespace"] = name
    resources = {"namespace": plain(thing("v1", "Namespace", name, STRICT))}
    if source == "plain":
        resources |= {"migrate": plain(migrate), "web": plain(web, dependsOn=["${migrate}"])}
    else:
        objects = [hook(migrate), web]
        resources |= shop.resources(source, objects, properties={"namespace": name})
    shop.write(resources)

    # No controller runs here, so a Job that is created never ends.
    result = shop.up("--timeout", "10s", code=1)
    assert shop.admin(shop.path("Job", "migrate", name)) is None
    assert REFUSAL in result.stdout + result.stderr
