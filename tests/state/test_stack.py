import re

from hypothesis import example, given
from hypothesis import strategies as st

from kubewright.state.store import StackId

names = st.text(min_size=1) | st.text("aA.-/", min_size=1, max_size=3) | st.text("ab", min_size=29, max_size=200)
stacks = st.builds(StackId, names, names, st.just("default"))


@given(stacks, stacks)
@example(StackId("a.b", "c", "n"), StackId("a", "b.c", "n"))
@example(StackId("a/b", "c", "n"), StackId("a", "b/c", "n"))
@example(StackId("Shop", "c", "n"), StackId("shop", "c", "n"))
@example(StackId("x" * 200 + "a", "c", "n"), StackId("x" * 200 + "b", "c", "n"))
def test_names_are_valid_and_tell_stacks_apart(one, other):
    assert len(one.slug) <= 63
    assert all(re.fullmatch("[a-z0-9]([-a-z0-9]*[a-z0-9])?", label) for label in one.slug.split("."))
    managers = {one.manager, one.manager_for("a"), one.manager_for("b")}
    assert len(managers) == 3
    assert all(len(name) <= 128 and name.isascii() and name.isprintable() for name in managers)
    if one != other:
        assert one.slug != other.slug and one.manager != other.manager and one.applyset_id != other.applyset_id


def test_a_manager_names_its_stack():
    stack = StackId("my shop", "a/b", "web")
    assert StackId.of_manager(stack.manager) == StackId.of_manager(stack.manager_for("patch")) == stack
    assert StackId.of_manager("kubectl-edit") is StackId.of_manager("kubewright") is None
    assert stack.manager != StackId("my shop", "a/b", "other").manager
