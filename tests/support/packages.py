"""A user's package, as `harness metric new` writes it."""

import os

from tests.support.command import harness, in_process_of_its_own


class Package:
    def __init__(self, folder, name="edges"):
        harness("metric", "new", name, "-o", folder)
        self.folder, self.protocol = folder, f"{name}_v1"
        self.rule = folder / f"harness_{name}" / "rule.py"
        self.definition = self.rule.parent / "protocols" / self.protocol / "protocol.yaml"

    def environment(self):
        """With the folder on Python's path. An edit within a second would leave stale bytecode in use."""
        path = os.pathsep.join(filter(None, [str(self.folder), os.environ.get("PYTHONPATH")]))
        return os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}

    def harness(self, *arguments, code=0):
        done = in_process_of_its_own(*arguments, env=self.environment())
        assert done.returncode == code, done.stderr
        return done

    def run(self, videos, output, *options, code=0):
        return self.harness("run", videos, "-p", self.protocol, "-o", output, *options, code=code)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
