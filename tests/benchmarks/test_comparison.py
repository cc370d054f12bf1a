"""How measurements become rows. The two sides are replaced by ones that report fixed costs."""

import pytest

from benchmarks import comparison
from benchmarks.comparison import Timing
from benchmarks.footage import Footage
from benchmarks.measuring import Cost
from harness.protocol.shipped import load_protocol


@pytest.fixture
def compare(tmp_path, monkeypatch):
    """Every row takes us 2 s and the peer 3 s. Each process needs 1 GB for each row that it loads."""

    def isolated(side, protocol, rows, device):
        loaded = {name for names in rows.values() for name in names}
        cost = Cost(2 if side is comparison.time_ours else 3, len(loaded) * 10**9)
        raw = dict.fromkeys(load_protocol(protocol).metrics, 0.5)
        return {(cases, name): Timing(raw, cost) for cases, names in rows.items() for name in names}

    def cells(protocol, moving=True):
        table = comparison.compare(
            protocol, [Footage((64, 48), 2, moving)], tmp_path, "cpu", comparison.metric_table()
        )
        rows = [[cell.strip() for cell in line.split("|")[2:-2]] for line in str(table).splitlines()[2:]]
        return {name: figures for name, *figures in rows}

    monkeypatch.setattr(comparison, "isolated", isolated)
    return cells


def test_each_row_has_its_own_peak_and_the_peers_whole_is_the_sum_of_its_metrics(compare):
    assert compare("long_sequence_v1", moving=False) == {
        "long_sequence_dynamic_degree": ["2.00", "3.00", "1.50", "1.00", "1.00"],
        "**whole**": ["2.00", "12.00", "6.00", "1.00", "1.00"],
    }


def test_networks_that_share_a_process_have_a_peak_only_as_a_whole(compare):
    rows = compare("vmbench_v1")
    assert rows["vmbench_motion_smoothness"] == ["2.00", "6.00", "3.00", "", ""]
    assert rows["**whole**"] == ["2.00", "15.00", "7.50", "6.00", "5.00"]
