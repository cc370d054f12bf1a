"""Run inside the image: print its devices, its environment and its protocols' digests.

Usage: python -m harness.runner.container.describe DEVICE
"""

import sys

import msgspec

from harness.errors import HarnessError
from harness.files import Record
from harness.locations import shipped
from harness.protocol.folder import digest_of, read_files
from harness.results.manifest import Environment
from harness.runner.driver import UnusableGpuError
from harness.runner.environment import describe_environment, resolve_devices
from harness.runner.gpu_health import require_usable


class Description(Record, frozen=True):
    devices: list[str]
    environment: Environment
    protocols: dict[str, str]  # name, digest


def describe(device: str) -> Description:
    devices = resolve_devices(device)
    for each in devices:
        require_usable(each)
    folders = (folder for folder in shipped("protocols").iterdir() if folder.is_dir())
    return Description(
        devices, describe_environment(devices), {each.name: digest_of(read_files(each)) for each in folders}
    )


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(msgspec.json.encode(describe(sys.argv[1])))
    except UnusableGpuError as error:  # The host passes this message on as it is.
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
    except HarnessError as error:
        sys.exit(str(error))
