import re

from hypothesis import example, given
from hypothesis import strategies as st

from kubewright.state.store import Stack

names = st.text(min_size=1) | st.text("aA.-/", min_size=1, max_size=3) | st.text("ab", min_size=29, max_size=200)
stacks = st.builds(Stack, names, names, st.just("default"))


@given(stacks, stacks)
@example(Stack("a.b", "c", "n"), Stack("a", "b.c", "n"))
@example(Stack("a/b", "c", "n"), Stack("a", "b/c", "n"))
@example(Stack("Shop", "c", "n"), Stack("shop", "c", "n"))
@example(Stack("x" * 200 + "a", "c", "n"), Stack("x" * 200 + "b", "c", "n"))
def test_names_are_valid_and_tell_stacks_apart(one, other):
    assert len(one.slug) <= 63
    assert all(re.fullmatch("[a-z0-9]([-a-z0-9]*[a-z0-9])?", label) for label in one.slug.split("."))
    managers = {one.manager, one.manager_for("a"), one.manager_for("b")}
    assert len(managers) == 3
    assert all(len(name) <= 128 and name.isascii() and name.isprintable() for name in managers)
    if one != other:
        assert one.slug != other.slug and one.manager != other.manager and one.applyset_id != other.applyset_id


def test_a_manager_names_its_stack():
    stack = Stack("my shop", "a/b", "web")
    assert Stack.of_manager(stack.manager) == Stack.of_manager(stack.manager_for("patch")) == stack
    assert Stack.of_manager("kubectl-edit") is Stack.of_manager("kubewright") is None
    assert stack.manager != Stack("my shop", "a/b", "other").manager
