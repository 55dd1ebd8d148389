"""A built wheel is enough: nothing is read from the checkout."""

import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from support.commands import KUBEWRIGHT, run

from kubewright.cli.new_project import LANGUAGES

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The wheel, unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    with ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_it_holds_the_runtimes_templates_stubs_and_type_model(site):
    package = site / "kubewright"
    assert files_in(package / "runtimes") == files_in(ROOT / "sdk")
    assert files_in(package / "templates") == files_in(ROOT / "src/kubewright/templates")
    assert {"py.typed", "k8s/apps/v1.pyi", "codegen/builtin.json.gz", "codegen/gke.json.gz"} <= {
        path.as_posix() for path in files_in(package)
    }


@pytest.mark.parametrize("language", LANGUAGES)
def test_it_starts_a_project_outside_the_checkout(site, language, tmp_path):
    def output(*command):
        return run(command, None, cwd=tmp_path, env={"PYTHONPATH": site}).stdout

    assert output(sys.executable, "-c", "import kubewright; print(kubewright.__file__)").startswith(str(site))
    output(*KUBEWRIGHT, "new", language, "My Shop é")
    rendered = output(*KUBEWRIGHT, "render", "-C", "My Shop é")
    assert "kind: Deployment" in rendered and "namespace: my-shop\n" in rendered
