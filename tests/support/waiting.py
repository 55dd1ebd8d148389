"""Waiting for a cluster's controllers."""

import time


def eventually(probe, timeout=60):
    """The first true value that `probe` returns."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout} s"
        time.sleep(0.1)
    return value
