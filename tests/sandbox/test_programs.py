"""Finding and fetching programs."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from kubewright.tools import programs
from kubewright.tools.catalog import PROGRAMS, PinnedProgram
from kubewright.tools.installer import NotBuilt, fetch


def find_in_new_run(name, **variables):
    code = f"from kubewright.tools import programs; print(programs.find({name!r}))"
    environment = os.environ | {key: str(value) for key, value in variables.items()}
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip()


def put_kustomize(folder, version):
    path = folder / "kustomize"
    path.write_text(f'#!/bin/sh\necho asked >> "$0.calls"\necho {version}\n')
    path.chmod(0o755)
    return path


def test_a_suitable_program_on_path_wins_and_is_asked_once(tmp_path):
    path = put_kustomize(tmp_path, "v5.4.1")
    for _ in range(2):
        assert find_in_new_run("kustomize", PATH=tmp_path, KUBEWRIGHT_CACHE_DIR=tmp_path / "cache") == str(path)
    assert path.with_suffix(".calls").read_text() == "asked\n"


@pytest.mark.parametrize("version", ["v3.8.7", "no idea"])
def test_an_unsuitable_one_gives_way_to_the_pinned(tmp_path, version):
    put_kustomize(tmp_path, version)
    assert find_in_new_run("kustomize", PATH=tmp_path).startswith(str(programs.cache_dir()))


def test_two_runs_fetch_at_once_after_a_killed_one(tmp_path):
    pinned = PROGRAMS["kustomize"].version
    (tmp_path / "programs" / f"kustomize-{pinned}.partial" / "bin").mkdir(parents=True)
    with ThreadPoolExecutor() as threads:
        (found,) = set(
            threads.map(lambda _: find_in_new_run("kustomize", PATH="", KUBEWRIGHT_CACHE_DIR=tmp_path), "ab")
        )
    assert pinned in subprocess.check_output([found, "version"], text=True)


def test_a_version_that_was_never_built_is_a_plain_error():
    with pytest.raises(NotBuilt, match=r"no kustomize 0\.0\.1 for (linux|osx)-"):
        fetch(PinnedProgram("kustomize", "0.0.1"), programs.cache_dir() / "programs" / "kustomize-0.0.1")
