"""Below the limits, cost grows linearly."""

import sys
import threading
from itertools import count

import pytest

from tests.robustness.large import CASES, diff_and_report, write_case
from tests.robustness.offline import command


def calls_made(files):
    """Of Python's functions and of built-in ones, in every thread. Unlike time, this is the same on any machine."""
    calls = count()
    previous = sys.getprofile()
    for install in (threading.setprofile, sys.setprofile):
        install(lambda *_: next(calls))
    try:
        diff_and_report(*files)
    finally:
        sys.setprofile(previous)
        threading.setprofile(None)
    return next(calls)


@pytest.mark.parametrize("name", CASES)
def test_three_times_the_input_is_three_times_the_work(name, tmp_path):
    diff_and_report(*write_case(name, 10, tmp_path))  # Imports and templates are paid for once.
    small, large = (calls_made(write_case(name, size, tmp_path)) for size in (30, 90))
    assert large < 3.5 * small


@pytest.mark.parametrize(
    "name", ["set, all changed, by kubectl-edit", "atomic, doubled, by kube-controller-manager", "a value of one line"]
)
def test_ten_thousand_items_or_a_megabyte_fit_under_the_caps(name, tmp_path):
    manifests, live = write_case(name, 10_000, tmp_path)
    done = command("diff", "-f", manifests, "--live", live)
    assert done.returncode == 1, done.stderr
