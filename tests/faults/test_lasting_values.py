"""A generated value outlives a kill at any request."""

from itertools import count

import pytest
from support.lasting import Project
from support.programs import write_project

PROGRAM = """
    password = kw.Password("db", rotation=ROTATION)
    core.Secret("login", string_data={"password": password.value})
"""


@pytest.mark.slow
@pytest.mark.parametrize("store", ["cluster", "file"])
def test_what_a_secret_was_given_is_what_the_next_run_keeps(new_world, proxy, store):
    """Each round is a new stack whose first run, and then whose rotation, is killed one request later."""
    for point in count():
        world = new_world(store)
        project = Project(world.folder, world.kubeconfig, world.namespace)
        was_killed, before = False, None
        for rotation in "12":
            write_project(world.folder, PROGRAM.replace("ROTATION", rotation), world.namespace)
            with (world.folder / "kubewright.yaml").open("a") as file:
                file.write(f"state: {world.state}\n")
            was_killed |= isinstance(world.interrupt(proxy, "up", point, acted=True), str)
            written = world.admin(project.path("secrets", "login")) and project.secret("login")["password"]
            world.kw("up")
            after = project.secret("login")["password"]
            assert after != before and written in (None, before, after) and after in project.vault()
            before = after
        if not was_killed:
            break
    assert point > 5
