"""Parts come as they are read."""

import pytest
from support.events import Agent, jsonl

from aep_tui.feeds.files.found import Found
from aep_tui.index import workers


@pytest.fixture
def groups(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_TASK_BYTES", 1)
    paths = [tmp_path / f"{number}.jsonl" for number in range(10)]
    for path in paths:
        agent = Agent()
        path.write_bytes(jsonl([agent.call() for _ in range(9 if path == paths[-1] else 1)]))
    return [[Found(str(path), path.stat(), False)] for path in paths]


def test_a_part_comes_before_the_next_is_read(groups, tmp_path):
    parts = workers.read_all(groups)
    assert next(parts).stamps == [groups[0][0].stamp]
    (tmp_path / "1.jsonl").unlink()
    assert not next(parts).is_whole


def test_a_large_group_is_not_left_till_last(groups):
    order = [group for task in workers._tasks(groups, 2) for group in task]
    assert order.index(groups[-1]) < 2
    assert [group for group in order if group != groups[-1]] == groups[:-1]


def test_several_processes_give_each_part_once(groups, monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_A_PROCESS", 1)
    stamps = [part.stamps for part in workers.read_all(groups)]
    assert sorted(stamps) == sorted([file.stamp] for [file] in groups)
