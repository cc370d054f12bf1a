"""The `harness` command. Subcommands parse, call the API and print; each imports its heavy parts when it runs."""

import atexit
import errno
import gc
import logging
import sys
from typing import Any

import click

from harness import __version__
from harness.cli import (
    boards,
    comparing,
    exporting,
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
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_JOBS = {
    "Score videos": ("run", "validate", "suite", "bind", "mask"),
    "Use results": ("compare", "export", "merge"),
    "Check results": ("verify", "reproduce", "upgrade"),
    "Submit and rank": ("submit", "leaderboard", "benchmark", "keys"),
    "Set up this machine": ("demo", "doctor", "weights", "image"),
    "Build a benchmark": ("protocol", "metric", "prompts", "align", "scenes"),
}


class _Commands(click.Group):
    """Lists its commands by job, and turns every expected failure into a message and its exit code."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for job, names in _JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(width), _first_sentence(self.commands[name])) for name in names]
                )

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        for each in cmd.commands.values() if isinstance(cmd, click.Group) else ():
            each.short_help = _first_sentence(each)  # Click would cut it off at the end of the line.
        super().add_command(cmd, name)

    def main(self, *arguments: Any, **options: Any) -> Any:
        prepare_streams()
        # Modules and rows are many, and live to the end. The collector would search them again and again.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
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


def _first_sentence(command: click.Command) -> str:
    return command.get_short_help_str(limit=sys.maxsize)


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
    comparing,
    exporting,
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
