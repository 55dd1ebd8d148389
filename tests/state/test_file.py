import json
import resource
import stat

import pytest
from support.clients import in_loop

from kubewright.graph.errors import KubewrightError
from kubewright.state.file import FileStore
from kubewright.state.store import StackId

STACK = StackId("shop", "prod", "default")


@in_loop
async def test_the_file_is_private_readable_and_alone(tmp_path):
    store = FileStore(tmp_path, STACK)
    async with store.lock(print, timeout=0):
        await store.write(b'{"a":[1]}', None)
    [file] = tmp_path.iterdir()
    assert (file.name, stat.S_IMODE(file.stat().st_mode)) == ("shop.prod.json", 0o600)
    assert json.loads(file.read_text())["state"] == {"a": [1]}
    assert '\n  "stack": "prod",\n' in file.read_text()
    file.write_text(file.read_text(), "utf-16", newline="\r\n")
    assert (await store.read()).data == b'{"a":[1]}'


@in_loop
async def test_a_file_of_another_stack_or_tool_is_refused(tmp_path):
    file = tmp_path / "state.json"
    await FileStore(file, STACK).write(b"{}", None)
    with pytest.raises(KubewrightError, match="state of shop/prod, not of shop/staging"):
        await FileStore(file, StackId("shop", "staging", "default")).read()
    for text in ("", '{"name": "a package"}'):
        file.write_text(text)
        with pytest.raises(KubewrightError, match=r"state\.json: is damaged, or is not a state file"):
            await FileStore(file, STACK).read()


@in_loop
async def test_a_write_that_does_not_fit_leaves_the_old_state(tmp_path):
    store = FileStore(tmp_path, STACK)
    version = await store.write(b"[]", None)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(KubewrightError, match=r"cannot write file .*: File too large"):
            await store.write(b'"%b"' % (b"x" * 200_000), version)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (await store.read()).version == version
    assert len(list(tmp_path.iterdir())) == 1
