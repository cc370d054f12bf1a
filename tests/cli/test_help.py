import re

import pytest

from harness.cli import main
from tests.support.command import harness


def test_every_command_is_listed_once_under_a_job():
    listed = re.findall(r"^  ([a-z]+)  ", harness("--help").stdout, re.MULTILINE)
    assert sorted(listed) == sorted(main.commands)


@pytest.mark.parametrize("group", [(), ("keys",), ("protocol",), ("weights",), ("prompts",), ("image",)])
def test_no_sentence_is_cut_off(group):
    assert not re.search(r"[a-z,]\.\.\.$", harness(*group, "--help").stdout, re.MULTILINE)
