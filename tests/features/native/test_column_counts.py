"""A module that writes columns refuses to load if its names are more or fewer."""

import subprocess
import sys

import pytest

CONTEXT_NAMES = "context.feature_names"


def error_of(program):
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=60, check=False
    )
    assert done.returncode == 1, done.stderr
    return done.stderr.splitlines()[-1]


@pytest.mark.parametrize(("change", "more"), [(" + ('new',)", 1), ("[1:]", -1)])
@pytest.mark.parametrize(
    ("writer", "module", "names", "group", "count"),
    [
        ("rows.lycos", "rows.lycos_names", "LYCOS_FEATURES", "Lycos", 78),
        ("context.gateway", CONTEXT_NAMES, "STEADY_LYCOS_FEATURES", "steady Lycos", 9),
        ("context.gateway", CONTEXT_NAMES, "CONVERSATION_FEATURES", "conversation", 32),
        ("context.hosts", CONTEXT_NAMES, "CONTEXT_FEATURES", "context", 53),
    ],
)
def test_changed_names_fail_the_import(writer, module, names, group, count, change, more):
    error = error_of(
        f"import nidsd.features.{module} as module\n"
        f"module.{names} = module.{names}{change}\n"
        f"import nidsd.features.{writer}"
    )
    assert (
        error == f"ImportError: the {group} features have {count + more} names but {count} columns"
    )


def test_an_added_extra_name_fails_the_import():
    # These names are compiled in with their writer, so one is added on the way to the check.
    error = error_of(
        "from nidsd.features.native import columns\n"
        "check = columns.check_columns\n"
        "columns.check_columns = lambda group, count, names: check(group, count, (*names, 'new'))\n"
        "import nidsd.features.rows.extras"
    )
    assert error == "ImportError: the extra features have 33 names but 32 columns"
