"""What `kubewright.testing` gives a program in place of a cluster, and the checks of inputs that need none."""

import re

import pytest
from support.yaml_programs import write_program

import kubewright as kw
from kubewright import testing
from kubewright.k8s.core import v1 as core


def data_of(program, **supplies):
    def declare():
        core.ConfigMap("result", data=program())

    return testing.render(declare, **supplies).get(core.ConfigMap, "result")["data"]


def test_server_set_fields_are_laid_over_what_is_declared():
    def program():
        # One of its inputs stays unknown, so it is yielded only at the end.
        labels = {"uid": core.ConfigMap("other").metadata.uid}
        db = core.Service("db", metadata={"labels": labels}, spec={"ports": [{"port": 5432}, {"port": 80}]})
        files = kw.ConfigGroup("files", yaml="{apiVersion: v1, kind: Service, metadata: {name: a, namespace: b}}")
        return {
            "ip": db.spec.cluster_ip,
            "ports": kw.to_json(db.spec.ports),
            "uid": db.metadata.uid,
            "child": files.get(core.Service, "a").status.load_balancer.ingress[-1].hostname,
        }

    live = {
        "Service/db": {"spec": {"clusterIP": "10.0.0.7", "ports": [{"nodePort": 30001}]}},
        "Service/b/a": {"status": {"loadBalancer": {"ingress": [{"hostname": "lb.example.com"}]}}},
    }
    assert data_of(program, live=live) == {
        "ip": "10.0.0.7",
        "ports": '[{"nodePort":30001,"port":5432},{"port":80}]',
        "uid": testing.UNKNOWN,
        "child": "lb.example.com",
    }


def test_reads_and_a_releases_objects_are_whole_once_they_are_given():
    def program():
        release = kw.Release("cache", chart="./chart", namespace="data")
        settings = core.ConfigMap.read("settings", namespace="platform", opts=kw.Options(depends_on=[release]))
        return {
            "domain": settings.data["domain"],
            "absent": settings.data["absent"].or_else("none"),
            "namespace": settings.metadata.namespace,
            "cache": release.get(core.Service, "cache").spec.cluster_ip,
            "revision": release.status.revision,
            "other": core.ConfigMap.read("other").data["key"].or_else("none"),
        }

    live = {
        "ConfigMap/platform/settings": {"data": {"domain": "example.com"}},
        "Service/data/cache": {"spec": {"clusterIP": "10.0.0.8"}},
        "Release/cache": {"status": {"revision": "3"}},
    }
    assert data_of(program, live=live) == {
        "domain": "example.com",
        "absent": "none",
        "namespace": "platform",
        "cache": "10.0.0.8",
        "revision": "3",
        "other": testing.UNKNOWN,
    }


def test_other_stacks_are_given_by_project_or_by_stack():
    def program():
        references = {"same": kw.StackReference("platform"), "prod": kw.StackReference("platform", stack="prod")}
        return {name: reference.output("domain") for name, reference in references.items()}

    stacks = {"platform": {"domain": "any"}, "platform/prod": {"domain": "prod"}}
    assert data_of(program, stacks=stacks) == {"same": "any", "prod": "prod"}
    assert data_of(program, stack="dev", stacks={"platform/dev": {"domain": "dev"}}) == {
        "same": "dev",
        "prod": testing.UNKNOWN,
    }
    with pytest.raises(kw.KubewrightError, match=r"has no output domain\n  Did you mean domains\?"):
        data_of(program, stacks={"platform": {"domains": []}})


@pytest.mark.parametrize(
    ("supplies", "message"),
    [
        ({"live": {"Service/bd": {}}}, "`live` has Service/bd.*\n  Did you mean Service/db"),
        ({"stacks": {"platfrom": {}}}, "`stacks` has platfrom.*\n  Did you mean platform"),
        ({"live": [{"kind": "Service"}]}, "`live` takes a mapping"),
    ],
)
def test_what_the_program_does_not_have_cannot_be_given(supplies, message):
    with pytest.raises(kw.KubewrightError, match=message):
        testing.render(lambda: (core.Service("db"), kw.StackReference("platform")), **supplies)


def test_generated_values_have_stable_stand_ins():
    def program():
        address = core.Service("web").spec.cluster_ip
        web = kw.Certificate("web", ip_addresses=[address], issuer=kw.Certificate("ca", is_ca=True))
        suffix = kw.Password("suffix", length=6, alphabet="abc", minimums={"01": 2}, secret=False)
        passwords = {name: kw.Password(name).value for name in ("db", "given")}
        return {"cert": web.cert, "key": web.key, "ca": web.ca, "suffix": suffix.value, **passwords}

    first, second = (data_of(program, live={"Password/given": {"value": "sesame"}}) for _ in range(2))
    assert first == second
    assert re.fullmatch("[abc]*([01][abc]*){2}", suffix := first.pop("suffix")) and len(suffix) == 6
    assert first == {"cert": "cert-web", "key": "key-web", "ca": "cert-ca", "db": "password-db", "given": "sesame"}


def test_a_yaml_program_may_use_what_it_declares_later(tmp_path):
    program = """
        resources:
          result:
            type: kubernetes:core/v1:ConfigMap
            properties: {data: {ca: "${web.ca}", ip: "${db.spec.clusterIP}"}}
          web: {type: "kubewright:Certificate", properties: {issuer: "${ca}"}}
          ca: {type: "kubewright:Certificate", properties: {isCA: true, dnsNames: ["${db.metadata.uid}"]}}
          db: {type: "kubernetes:core/v1:Service", properties: {metadata: {labels: {a: "${result.metadata.uid}"}}}}
    """
    rendered = testing.render(
        write_program(tmp_path, program), live={"Service/db": {"spec": {"clusterIP": "10.0.0.7"}}}
    )
    assert rendered.get("ConfigMap", "result")["data"] == {"ca": "cert-ca", "ip": "10.0.0.7"}


def test_render_has_no_stand_ins_as_its_output_may_be_applied(project):
    stack = project.write('core.Secret("login", string_data={"password": kw.Password("db").value})')
    (secret,) = stack.render(show_secrets=True)
    assert secret["stringData"] == {"password": testing.UNKNOWN}
    assert "kubewright.dev/do not apply" in secret["metadata"]["annotations"]


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: kw.Password("db", length=0), "Password db: its length is 0"),
        (lambda: kw.Password("db", length="long"), "Expected `int`, got `str` - at `length`"),
        (lambda: kw.Password("db", alphabet=""), "its alphabet is empty"),
        (lambda: kw.Password("db", length=2, minimums={"a": 2, "b": 1}), "add up to 3"),
        (lambda: kw.Password("db", initial=""), "its initial value is empty"),
        (lambda: kw.Password("db").result, "has no output 'result'"),
        (lambda: kw.Certificate("web", days=0), "valid for 0 days"),
        (lambda: kw.Certificate("web", dns_names="web"), "Expected `array`, got `str` - at `dnsNames`"),
        (lambda: kw.Certificate("web", dns_names=["https://web"]), "'https://web' is not a DNS name"),
        (lambda: kw.Certificate("web", ip_addresses=["web"]), "'web' is not an IP address"),
        (lambda: kw.Certificate("web", issuer=kw.Certificate("other")), "not a certificate authority"),
        (lambda: kw.Certificate("web", issuer=kw.Password("db")), "missing required field `cert`"),
        (lambda: kw.StackReference("platform").domain, r'Write \.output\("domain"\)'),
    ],
)
def test_a_mistake_names_its_line(declare, message):
    with pytest.raises(kw.KubewrightError, match=message) as raised:
        testing.render(declare)
    assert raised.value.source.line == declare.__code__.co_firstlineno
