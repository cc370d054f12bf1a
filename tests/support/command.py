"""Run the command, and read or forge what it writes."""

import json
import subprocess
import sys
from dataclasses import replace

from click.testing import CliRunner

from harness import verify
from harness.attest.result import signed_files
from harness.cli import main
from harness.files import write_tree

# A real metric that needs no weights.
QUICK = ("-p", "vbench_quality_v1", "--metric", "vbench_temporal_flickering")
FLICKERING = QUICK[-1]
COMMAND = (sys.executable, "-m", "harness")


def harness(*arguments, code=0):
    """In this process. A traceback fails the test, and so does another exit code than `code` (None: any)."""
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert code in (None, done.exit_code), f"exit {done.exit_code}\n{done.output}"
    return done


def in_process_of_its_own(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


def printed(*arguments, code=0):
    return json.loads(harness(*arguments, "--json", code=code).stdout)


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def rows_of(result, metric=None):
    """By sample_id, for one metric."""
    return {
        row["sample_id"]: row
        for row in read_lines(result / "scores.jsonl")
        if metric in (None, row["metric"])
    }


def cache_entries(home):
    """Finished ones: an entry has a hidden name while it is being written."""
    return len(list((home / "cache" / "scores").glob("*/[0-9a-f]*")))


def summary_of(result):
    return json.loads((result / "summary.json").read_text())


def signed_again(result, output, **changes):
    """What someone with a trusted key can make of a result: other contents, consistently summed and signed."""
    write_tree(output, signed_files(replace(verify(result).contents, **changes)))
    return output
