"""`parallel_map` gives the results of one process, even if a worker fails."""

import os
import signal

import pytest

from planfilter import filter_plan, load_settings
from planfilter.parallel import parallel_map, start_in_child
from planfilter.plan.model import read_header
from planfilter.plan.reader import read_plans
from planfilter.waivers.entry import KEY_VARIABLE
from tests.benchmark import workloads
from tests.support.builders import make_entry, make_plan
from tests.support.workspace import build_environment, run_cli

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded, use of fork:DeprecationWarning"),  # xdist has a thread.
]

ITEMS = range(5000)


@pytest.fixture
def children(monkeypatch):
    """The ids of the processes that the test forks. None may outlive it."""
    started, fork = [], os.fork

    def record_fork():
        started.append(fork())
        return started[-1]

    monkeypatch.setattr(os, "fork", record_fork)
    yield started
    for child in started:
        with pytest.raises(ChildProcessError):
            os.waitpid(child, os.WNOHANG)


@pytest.mark.parametrize("processes", [1, 2, 3])
def test_every_process_computes_batches_and_the_order_is_kept(children, processes):
    results = list(parallel_map(lambda item: (item, os.getpid()), ITEMS, processes))
    assert [item for item, _ in results] == list(ITEMS)
    assert {pid for _, pid in results} == {os.getpid(), *children}
    assert len(children) == processes - 1


def test_a_few_items_are_not_worth_a_fork(children):
    assert list(parallel_map(str, range(100), 4)) == list(map(str, range(100)))
    assert not children


def test_the_batches_of_a_killed_child_are_still_computed(children):
    parent = os.getpid()

    def process_item(item):
        if item > 2000 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return item

    assert list(parallel_map(process_item, ITEMS, 2)) == list(ITEMS)


def test_a_child_killed_in_the_middle_of_a_result_loses_nothing(children):
    texts = parallel_map(lambda item: b"%04000d" % item, ITEMS, 2)  # A batch of these does not fit the pipe.
    first = [next(texts) for _ in range(130)]
    os.kill(children[0], signal.SIGKILL)
    assert [int(text) for text in (*first, *texts)] == list(ITEMS)


def test_an_error_in_a_childs_batch_is_raised_here(children):
    owners = dict(parallel_map(lambda item: (os.getpid(), item), ITEMS, 2))
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(lambda item: 1 / (item - owners[children[0]]), ITEMS, 2))


def test_where_no_process_may_be_started_one_does_it_all(monkeypatch):
    def fail_fork():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", fail_fork)
    assert list(parallel_map(abs, ITEMS, 3)) == list(ITEMS)


def test_stopping_early_ends_the_children(children):
    results = parallel_map(lambda item: bytes(5000), ITEMS, 3)
    next(results)
    results.close()
    assert len(children) == 2


def test_a_function_started_in_a_child_runs_there(children):
    assert [start_in_child(os.getpid)()] == children


def test_the_error_of_a_function_started_in_a_child_is_raised_here(children):
    wait_for_result = start_in_child(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        wait_for_result()


def test_entries_are_indexed_as_one_process_does(children):
    variants = [
        {"actions": ["no-op"]},
        {"actions": ["no-op"], "importing": {"id": "a"}},
        {"actions": ["no-op"], "top": {"previous_address": "a_b.old"}},
        {"actions": ["delete"], "top": {"deposed": "0a"}},
        {"actions": ["delete", "create"], "top": {"action_reason": "replace_because_tainted"}},
        {"after_sensitive": {"x": True}},
    ]
    entries = [
        make_entry("a_b", {}, {}, name=f"r{number}", **options) for number, options in enumerate(variants * 1400)
    ]
    (plan,) = read_plans(make_plan(*entries), 2)
    assert len(children) == 1
    headers = list(enumerate(map(read_header, plan.entries)))
    assert plan.entry_index.active == [item for item in headers if item[0] % len(variants)]
    assert plan.entry_index.marked == list(range(len(variants) - 1, len(entries), len(variants)))


def test_the_command_filters_a_large_plan_as_one_process_does(tmp_path, monkeypatch):
    key = "a key of sufficient length"  # A change within a policy is pinned by a keyed digest.
    monkeypatch.setenv(KEY_VARIABLE, key)
    environment = build_environment(**{KEY_VARIABLE: key})
    path, baseline = tmp_path / "plan.json", tmp_path / "baseline.toml"
    path.write_bytes(workloads.build_dense_plan(2)[0])
    assert run_cli("baseline", path, "--accept", "aws_iam_policy.r4*", "-o", baseline, env=environment).returncode == 0
    serial_result = filter_plan(path, load_settings(baseline=baseline))
    process = run_cli(path, "--baseline", baseline, "--summary", tmp_path / "summary.txt", env=environment)
    assert (process.returncode, process.stdout) == (2, serial_result.cleaned())
    assert (tmp_path / "summary.txt").read_text() == serial_result.summary()
    assert "known perpetual changes" in serial_result.summary()
