"""Which SDK the program of a Pulumi.yaml is written with."""

import pytest

from kubewright.project.files import load_project

PULUMI, OURS = "import pulumi\n", "import kubewright as kw\n"


@pytest.mark.parametrize(
    ("runtime", "files", "is_pulumis"),
    [
        ("python", {"__main__.py": "import os, pulumi\n"}, True),
        ("python", {"__main__.py": "import infra.app\n", "infra/app.py": PULUMI}, True),
        ("python", {"__main__.py": PULUMI, "deploy.py": "from kubewright.api import Stack\n"}, True),
        ("python", {"__main__.py": OURS, "old/app.py": PULUMI, "requirements.txt": "pulumi\n"}, False),
        ("python", {"__main__.py": "import infra.app\n", "infra/app.py": OURS, "requirements.txt": "pulumi\n"}, False),
        ("python", {"__main__.py": "", "env/pyvenv.cfg": "", "env/lib/app.py": PULUMI}, False),
        (
            "nodejs",
            {"index.ts": 'import "./src/app";', "src/app.ts": 'import * as k8s from "@pulumi/kubernetes";'},
            True,
        ),
    ],
)
def test_the_nearest_files_decide(tmp_path, runtime, files, is_pulumis):
    for name, text in {"Pulumi.yaml": f"name: shop\nruntime: {runtime}\n", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert bool(load_project(tmp_path, "default").pulumi_sdk) == is_pulumis
