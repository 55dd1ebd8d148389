"""What a user's tests do in an environment that has only the link to the SDK. It has no pytest either."""

from importlib.util import find_spec

import kubewright as kw
from kubewright import testing
from kubewright.k8s.core import v1 as core

assert find_spec("msgspec") is None
assert testing.render(".", config={"size": 3}).get(core.ConfigMap, "folder")["data"] == {"size": "3"}


def protect(child):
    child.opts = kw.Options(protect=True)


def program():
    service = core.Service("db", opts=kw.Options(transforms=[protect], timeouts=5))
    kw.export("host", service.spec.cluster_ip.apply(lambda ip: ip.replace(".", "-")))
    kw.export("others", [service.metadata.uid, kw.Password("db").value, kw.StackReference("base").output("zone")])


live = {"Service/db": {"spec": {"clusterIP": "10.0.0.1"}}}
rendered = testing.render(program, live=live, stacks={"base": {"zone": "east"}})
assert rendered.outputs == {"host": "10-0-0-1", "others": [testing.UNKNOWN, "password-db", "east"]}
options = rendered.options(core.Service, "default/db")
assert options.protect and options.timeouts.create == 5

try:
    testing.render(lambda: kw.config.get("absent"))
except kw.KubewrightError as error:
    assert error.source.file == "linked_unit_tests.py" and "config set absent" in error.remedy
    print("passed")
