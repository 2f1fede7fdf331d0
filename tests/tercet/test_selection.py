import pytest

from tercet.tools.selection import Selection


@pytest.mark.parametrize(
    ("globs", "tools", "servers"),
    [
        (["*"], "echo heavy.a heavy.b", "heavy other"),
        (["heavy.*"], "heavy.a heavy.b", "heavy"),
        (["!heavy.*"], "echo", "other"),
        (["!heavy.a"], "echo heavy.b", "heavy other"),
        (["!*.b", "h*"], "heavy.a", "heavy"),
    ],
)
def test_globs_take_tools_and_leave_them_out(globs, tools, servers):
    selection = Selection(globs)
    assert [name for name in ("echo", "heavy.a", "heavy.b") if name in selection] == tools.split()
    assert [name for name in ("heavy", "other") if selection.may_have(f"{name}.")] == servers.split()


def test_a_glob_that_matches_nothing_is_found():
    assert Selection(["e*", "haevy.*", "!x"]).unmatched(["echo", "heavy.a"]) == ["haevy.*", "x"]
