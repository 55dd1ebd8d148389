"""The port on loopback that Helm takes for the cluster."""

import asyncio
import json
from pathlib import Path
from urllib.parse import urlsplit

from support.charts import config_map, write_chart
from support.clients import in_loop

from kubewright.helm.charts import Chart
from kubewright.helm.gateway import Reply, gateway
from kubewright.helm.objects import parse
from kubewright.helm.template import TemplateJob, render
from kubewright.helm.view import View
from kubewright.kube.client import Client
from kubewright.kube.config import Connection, load_connection


@in_loop
async def test_only_a_request_that_knows_the_address_is_answered():
    seen = []

    async def answer(request):
        seen.append(request.path)
        return Reply(b"{}")

    async with gateway(answer) as variables:
        url = urlsplit(json.loads(Path(variables["KUBECONFIG"]).read_text())["clusters"][0]["cluster"]["server"])
        replies = []
        for path in ("/version", f"/{'0' * 32}/version", f"{url.path}/version"):
            reader, writer = await asyncio.open_connection(url.hostname, url.port)
            writer.write(f"GET {path} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
            writer.write_eof()
            replies.append((await reader.read())[-2:])
            writer.close()
    assert (replies, seen) == ([b"", b"", b"{}"], ["/version"])


@in_loop
async def test_lookup_works_on_a_connection_that_no_kubeconfig_describes(kubeconfig, tmp_path):
    known = load_connection(kubeconfig, None)

    async def token(_):
        return known.authorization.removeprefix("Bearer ")

    phase = "{{ (lookup `v1` `Namespace` `` `default`).status.phase }}"
    chart = Chart(write_chart(tmp_path, {"a.yaml": config_map("a", f'{{phase: "{phase}" }}')}))
    async with Client(Connection(server=known.server, ca=known.ca, token_source=token), print) as client:
        [one] = await render(TemplateJob(chart, "app", "default", {}), View(client, await client.discover()))
    assert one.manifest["data"] == {"phase": "Active"}


def test_a_comment_copied_from_another_chart_does_not_change_where_an_object_came_from():
    copied = "# Source: upstream/templates/a.yaml\n"
    output = f"---\n# Source: app/charts/sub/crds/a.yaml\n{copied}{config_map('a')}---\n{copied}{config_map('b')}"
    output += f"---\n# Source: app/templates/crds/c.yaml\n{config_map('c')}"
    assert [one.role for one in parse(output)] == ["crd", "crd", "resource"]
