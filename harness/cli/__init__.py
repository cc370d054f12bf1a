"""The `harness` command. Subcommands parse, call the API and print; each imports its heavy parts when it runs."""

import errno
import logging
import sys
from typing import Any

import click

from harness import __version__
from harness.cli import (
    boards,
    keys,
    machine,
    metric,
    preparing,
    protocol,
    reproducing,
    results,
    scoring,
    studies,
    weights,
)
from harness.cli.printing import Messages, say
from harness.cli.streams import drop_unwritten_output, prepare_streams
from harness.errors import HarnessError, InputError, UnavailableError

_PATH_ERRORS = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ENAMETOOLONG, errno.ELOOP)
_INTERRUPTED = 130


class _Commands(click.Group):
    """Turns every expected failure into a message and its exit code."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        prepare_streams()
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HarnessError as error:
            say(f"error: {error}")
            sys.exit(error.exit_code)
        except BrokenPipeError:
            raise
        except UnicodeEncodeError as error:
            if error.reason != "surrogates not allowed":
                raise
            from harness.files import as_text

            text = error.object[max(0, error.start - 40) : error.end + 40]
            say(f"error: {as_text(text)} is not UTF-8; rename the file, or spell the name in UTF-8")
            sys.exit(InputError.exit_code)
        except MemoryError:
            say("error: this machine ran out of memory")
            sys.exit(UnavailableError.exit_code)
        except OSError as error:
            drop_unwritten_output()
            say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
            sys.exit((InputError if error.errno in _PATH_ERRORS else UnavailableError).exit_code)
        except KeyboardInterrupt:
            say("Interrupted. The same command resumes.")
            sys.exit(_INTERRUPTED)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="harness")
def main() -> None:
    """Score generated videos under pinned protocols, and sign the result.

    \b
    Exit codes: 0 success; 1 a case failed, was missing or did not reproduce; 2 bad usage or input;
    3 verification failed; 4 protocols do not match; 5 the environment lacks something.
    """
    log = logging.getLogger("harness")
    log.handlers, log.propagate = [Messages()], False
    log.setLevel(logging.INFO)


for _module in (
    scoring,
    preparing,
    results,
    reproducing,
    boards,
    studies,
    machine,
    metric,
    protocol,
    weights,
    keys,
):
    for _command in _module.COMMANDS:
        main.add_command(_command)
