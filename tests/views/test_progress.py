import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest

from kubewright.api.masking import masked_event
from kubewright.cli.views.progress import open_progress
from kubewright.graph.errors import Source
from kubewright.graph.events import Applied, Done, Failed, Finished, Notice, Planned, Skipped, Started, Waiting
from kubewright.graph.identity import Key
from kubewright.graph.plan import Change, FieldChange, Plan
from kubewright.graph.secrets import Redactor

WEB, DB, QUIET = (Key("apps", "Deployment", "shop", name) for name in ("web", "db", "quiet"))


def show(events, *, as_json=False, secrets=None):
    with open_progress(as_json) as progress:
        for event in events:
            progress.show(masked_event(event, secrets or Redactor()))


def test_plain_lines(plan, capsys):
    show(
        [
            *(Planned(plan), Started(WEB, "update"), Applied(WEB, "update"), Done(WEB, "update", "paused")),
            *(Done(QUIET, "unchanged"), Waiting(DB, "0 of 1"), Done(DB, "unchanged"), Notice("old API", warning=True)),
            Failed(WEB, "it crashed\n::error::from a log", "Mend it.", Source("app.yaml", 3)),
            Skipped(DB, "it needs web"),
            Finished(False, {"update": 1, "unchanged": 2}, {"url": "http://shop"}, 61),
        ]
    )
    out, err = capsys.readouterr()
    assert out.startswith("Stack shop/default")
    assert out.endswith(
        "Outputs:\n  url: http://shop\nFailed after 1m01s: 1 updated, 1 failed, 1 skipped.\n"
        "  failed: Deployment shop/web\n"
    )
    assert re.sub(r"[\d.]+s\)", "Ns)", err).rstrip().split("\n") == [
        "  updated Deployment shop/web (paused)",
        "  waiting Deployment shop/db: 0 of 1",
        "    ready Deployment shop/db (Ns)",
        "  warning old API",
        "   failed Deployment shop/web (app.yaml:3)",
        "        | it crashed",
        "        | ::error::from a log",
        "        | Mend it.",
        "  skipped Deployment shop/db: it needs web",
    ]


def test_json_lines(plan, capsys):
    events = [Planned(plan), Done(QUIET, "unchanged"), Waiting(WEB, "a\nb"), Finished(True, {"create": 1}, {}, 0.5)]
    show(events, as_json=True)
    out, err = capsys.readouterr()
    planned, waiting, finished = map(json.loads, out.splitlines())
    assert (planned["event"], planned["summary"]["update"], err) == ("planned", 3, "")
    identity = {"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "web"}
    assert waiting == {"event": "waiting", **identity, "reason": "a\nb"}
    assert finished == {"event": "finished", "succeeded": True, "done": {"create": 1}, "outputs": {}, "seconds": 0.5}


@pytest.mark.parametrize("as_json", [False, True])
def test_all_text_is_redacted_before_it_is_escaped(as_json, capsys):
    secret = 'canary"\n\x1bcanary'
    key = Key("", "ConfigMap", "shop", "settings")
    diff = [FieldChange(secret, {secret: [secret]}, f"a\n{secret}\nb", secret)]
    changes = [
        Change("update", key, "v1", diff, [secret], secret, [secret]),
        Change("unchanged", key, "v1", [], [secret]),
    ]
    events = [
        Planned(Plan(secret, secret, changes[:1], changes[1:], [secret])),
        Waiting(key, secret),
        Done(key, "update", secret),
    ]
    events += [Failed(key, secret, secret, Source(secret)), Skipped(key, secret), Notice(secret)]
    secrets = Redactor()
    secrets.add(secret)
    show([*events, Finished(True, {}, {secret: secret}, 1)], as_json=as_json, secrets=secrets)
    printed = "".join(capsys.readouterr())
    assert "(hidden)" in printed
    assert "canary" not in printed


def test_progress_waits_for_the_end_of_a_prompt(capsys):
    with open_progress(False) as progress:
        with progress.paused():
            progress.show(Done(WEB, "create"))
            assert capsys.readouterr().err == ""
        assert capsys.readouterr().err == "  created Deployment shop/web\n"


LONG_RUN = """
import sys
from kubewright.cli.views.progress import open_progress
from kubewright.graph.events import Done, Finished, Key, Notice, Waiting

keys = [Key("", "Pod", "shop", f"p{number}") for number in range(10_000)]
with open_progress(False) as progress:
    progress.show(Notice("starting"))
    assert "rich" not in sys.modules
    for key in keys:
        progress.show(Waiting(key, "[bold]slow\\x1b[2J"))
    sys.stdin.read()
    for key in keys:
        progress.show(Done(key, "create"))
    progress.show(Finished(True, {"create": len(keys)}, {}, 1))
"""


@pytest.mark.parametrize("no_color", ["", "1"])
def test_the_live_view_is_bounded_and_loses_no_line(no_color):
    ours, theirs = pytest.importorskip("pty").openpty()
    environment = os.environ | {"TERM": "xterm", "CI": "", "NO_COLOR": no_color, "COLUMNS": "100", "LINES": "30"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": theirs}
    with subprocess.Popen([sys.executable, "-c", LONG_RUN], env=environment, **pipes) as run, ExitStack() as stack:
        stack.callback(run.kill)
        os.close(theirs)
        screen = bytearray()
        while b"p9999" not in screen[-70_000:]:
            screen += os.read(ours, 65_536)
            if not run.stdin.closed and b"and 9,988 more" in screen:
                run.stdin.close()
        assert run.stdout.read() == b"Done in 1.0s: 10000 created.\n"
    os.close(ours)
    assert screen.count(b"created") == 10_000
    assert rb"[bold]slow\x1b[2J" in screen
    assert bool(re.search(rb"\x1b\[(\d;)?3\dm", screen)) is not bool(no_color)
