"""What can go wrong, and the exit code that each kind gives."""

import errno
from typing import Any, Literal

OUT_OF_RESOURCES = "out_of_resources"  # the detail that marks the row of an OutOfResourcesError


class HarnessError(Exception):
    """Stops a command. The message is written for the user."""

    exit_code = 2


class RefusedError(HarnessError):
    """The work was done, but its outcome is not accepted: by a board, or in place of a better result."""

    exit_code = 1


class InputError(HarnessError):
    """Bad usage or input; nothing was scored."""


class VerificationError(HarnessError):
    """A result is not what a trusted key signed."""

    exit_code = 3


class ProtocolMismatchError(HarnessError):
    """Two versions of a protocol would be mixed."""

    exit_code = 4


class UnavailableError(HarnessError):
    """The environment lacks something: weights, an extra, a device, a container engine."""

    exit_code = 5


_MACHINE_FAULTS = {
    *(errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO, errno.ESTALE),
    *(errno.EACCES, errno.EPERM, errno.EMFILE, errno.ENFILE, errno.ENOMEM),
}


def raise_if_machine_fault(error: BaseException, doing: str) -> None:
    """A full disk or a file that may not be read says nothing about the content that was being checked."""
    if isinstance(error, OSError) and error.errno in _MACHINE_FAULTS:
        raise UnavailableError(f"this machine cannot {doing}: {error.strerror}") from None


def missing_package(user: str, cause: ModuleNotFoundError, extra: str | None) -> UnavailableError:
    remedy = f"; install the extra: pip install '.[{extra}]'" if extra else ""
    return UnavailableError(f"{user} needs the package {cause.name}{remedy}")


class CaseError(Exception):
    """Fails one case's rows; the run goes on. The message is published, so it holds no absolute path."""

    status: Literal["error", "missing", "not_applicable"] = "error"

    def __init__(self, reason: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(reason)
        self.details = details or {}


class OutOfResourcesError(CaseError):
    """This machine has too little memory or time for the video. Another machine might score it."""

    def __init__(self, reason: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(reason, {OUT_OF_RESOURCES: True} | (details or {}))


class MissingVideoError(CaseError):
    """A case names a video that is not there."""

    status = "missing"


class NotApplicableError(CaseError):
    """The metric is undefined for this case, which is no fault of the video."""

    status = "not_applicable"
