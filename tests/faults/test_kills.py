"""`kill -9` at seeded points: one rerun converges, whatever it is asked for, and `destroy` leaves nothing."""

import random
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.proxy import Proxy
from support.worlds import STORES, World

WIDE = {"settings": 1, "password": 1, "web": 1, "address": 1, "role": 1, "patch": 1, "widget": 1, "annex": 1}
EDITED = {"settings": 1, "password": 1, "web": 1, "address": 1, "patch": 1}
# What is deployed at the start, and what the killed run wants. None is no stack.
SCENARIOS = {
    "create": (None, WIDE),
    "update": (EDITED, dict.fromkeys(EDITED, 2)),
    "replace": ({"frozen": 1, "task": 1}, {"frozen": 2, "task": 2}),
    "prune": (WIDE, {"settings": 1}),
    "hook": ({"chart": 1}, {"chart": 2}),
    "install": (None, {"chart": 1, "release": 1}),
    "release": ({"release": 1}, {"release": 2}),
    "uninstall": ({"release": 1}, None),
    "destroy": (WIDE | {"chart": 1}, None),
}
QUICK_POINTS = 6
AT_ONCE = 6


def reach(world, parts):
    if parts:
        world.write(**parts).kw("up")
        world.assert_converged()
    else:
        result = world.kw("destroy", code=None)
        # A run may be killed before it has made anything, or after it has removed everything.
        assert result.returncode == 0 or "there is no stack" in result.stderr, result.stdout + result.stderr
        world.assert_nothing_remains()


def kill_and_recover(new_world, proxy, scenario, chance, lengths):
    """`lengths` learns how many requests each kind of run makes, so that few points fall after the end."""
    before, wanted = SCENARIOS[scenario]
    makes_namespace, acted, place = chance.random() < 0.5, chance.random() < 0.5, chance.random()
    other = {part: chance.randint(1, 3) for part in WIDE | (before or wanted) if chance.random() < 0.6} | {
        "settings": 3
    }
    rerun, parts = chance.choice(
        [("same", wanted), ("same", wanted), ("other", other), ("other", other), ("destroy", None)]
    )
    while True:
        point = int(place * lengths.get(scenario, 40))
        with new_world(makes_namespace) as world:
            if before:
                world.write(**before).kw("up")
            if wanted:
                world.write(**wanted)
            ending = world.interrupt(proxy, "up" if wanted else "destroy", point, acted=acted)
            if isinstance(ending, int):
                lengths[scenario] = ending
                continue
            try:
                reach(world, parts)
                if parts:
                    reach(world, None)
            except AssertionError as error:
                error.add_note(
                    f"{scenario}: {point=} {acted=} {makes_namespace=}, then {parts}. It had said:\n{ending}"
                )
                raise
            return scenario, "acted" if acted else "unsent", f"then {rerun}"


@pytest.mark.timeout(0)
@pytest.mark.parametrize("store", STORES)
def test_a_killed_run_needs_one_rerun(store, request, kubeconfig, tmp_path):
    s3 = request.getfixturevalue("s3_environment") if store == "s3" else None
    points = request.config.getoption("--kill-points", None) or QUICK_POINTS
    seed, lengths, tally, failures = request.config.getoption("--kill-seed", None) or 0, {}, Counter(), []

    def new_world(makes_namespace):
        return World(kubeconfig, tmp_path, store, makes_namespace=makes_namespace, s3=s3)

    def trial(number):
        scenario = list(SCENARIOS)[(number + number // len(SCENARIOS)) % len(SCENARIOS)]
        try:
            with Proxy(kubeconfig) as proxy:
                chance = random.Random(f"{seed} {number}")
                tally.update(["recovered", *kill_and_recover(new_world, proxy, scenario, chance, lengths)])
        except AssertionError:
            failures.append(f"point {number}: {traceback.format_exc()}")
            print(failures[-1], flush=True)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(trial, range(STORES.index(store), points, len(STORES))))
    print(f"\n{store}: {len(failures)} failed, {dict(sorted(tally.items()))}")
    assert not failures
