"""What `kubewright.requests` and `kubewright.programs` say, and what they never say."""

import logging
import re
import sys

import pytest
from support.clients import config_map, connect, in_loop
from support.proxy import DROP, Answer

from kubewright import logs
from kubewright.graph.errors import KubewrightError
from kubewright.kube.apis import CONFIG_MAPS
from kubewright.manifest.sources import read_location
from kubewright.tools.process import run


@pytest.fixture
def logged(caplog):
    """Gives one logger's messages so far, with each duration as `N ms`."""
    caplog.set_level(logging.DEBUG, "kubewright")

    def messages(logger):
        records = [record for record in caplog.records if record.name == f"kubewright.{logger}"]
        assert {record.levelno for record in records} == {logging.DEBUG}
        return [re.sub(r"in \d+ ms", "in N ms", record.getMessage()) for record in records]

    return messages


@in_loop
async def test_each_attempt_at_a_request_is_logged(proxy, namespace, pauses, logged):
    proxy.inject(Answer(429))
    proxy.inject(DROP)
    async with connect(proxy.kubeconfig) as client:
        await client.create(CONFIG_MAPS, config_map(namespace, password="canary"), manager="m")
    request = f"POST /api/v1/namespaces/{namespace}/configmaps?fieldManager=m&fieldValidation=Strict"
    assert logged("requests") == [
        f"{request}: 429 in N ms",
        f"{request}: no answer in N ms, retry 1",
        f"{request}: 201 in N ms, retry 2",
    ]


def test_a_download_is_logged_without_its_credentials(proxy, tmp_path, logged):
    with pytest.raises(KubewrightError, match="cannot be fetched"):
        read_location(proxy.url.replace("://", "://me:canary@") + "/a.yaml?signature=canary", tmp_path)
    assert logged("requests") == [f"GET {proxy.url}/a.yaml: no answer in N ms"]


@pytest.mark.parametrize(
    ("argument", "shown"),
    [
        ("--version=1.2.3", "--version=1.2.3"),
        ("oci://registry.test/web@sha256:ab", "oci://registry.test/web@sha256:ab"),
        ("https://canary@git.test/repo//base", "https://git.test/repo//base"),
        ("--repo=https://me:can/a?r@y@charts.test/stable", "--repo=https://charts.test/stable"),
        ("https://charts.test/web.tgz?signature=canary", "'https://charts.test/web.tgz?(hidden)'"),
        ("--username=canary", "'--username=(hidden)'"),
    ],
)
@in_loop
async def test_a_program_is_logged_without_credentials(logged, argument, shown):
    await run(["true", argument], stdin=b"canary", variables={"TOKEN": "canary"})
    assert logged("programs") == [f"true {shown}: exit code 0 in N ms"]


@in_loop
async def test_a_program_that_fails_is_logged(logged):
    for program in ("false", "no-such-program"):
        with pytest.raises(KubewrightError):
            await run([program])
    assert logged("programs") == ["false: exit code 1 in N ms", "no-such-program: not started in N ms"]


@in_loop
async def test_a_credential_plugin_is_logged_without_its_values(edited, logged):
    arguments = ["-c", "exit(3)", "--client-secret=canary", "--password", "canary"]
    plugin = {"command": sys.executable, "args": arguments, "apiVersion": "client.authentication.k8s.io/v1beta1"}
    async with connect(edited(user={"exec": plugin})) as client:
        with pytest.raises(KubewrightError, match="exit code 3"):
            await client.get_json("/version")
    shown = "-c '(hidden)' '--client-secret=(hidden)' --password '(hidden)'"
    assert logged("programs") == [f"{sys.executable} {shown}: exit code 3 in N ms"]


def test_nothing_is_formatted_while_the_loggers_are_off(caplog):
    caplog.set_level(logging.INFO, "kubewright")
    logs.log_request("GET", "/", 200, started=None, query=object())
    logs.log_program(object(), 0, started=None)
    assert caplog.records == []
