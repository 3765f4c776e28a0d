"""The `rcgdm` command: picks a subcommand, and turns its errors into exit statuses."""

import argparse
import atexit
import errno
import gc
import importlib
import io
import os
import sys
from typing import Any, NoReturn

from rcgdm.errors import InputError

COMMANDS = {
    "verify": "check the paper's claims, and print a verdict for each",
    "run": "run one experiment, or a Hydra sweep with -m",
    "rates": "fit and judge convergence rates in any table",
    "plot": "draw any table, such as a sweep's rows",
    "figures": "draw the figures from stored results",
    "design": "propose better designs from a table of past ones",
}
EXAMPLES = """examples:
  rcgdm verify                                      check the paper's claims
  rcgdm run -m n2=256,1024,4096 d=2,4 out=sweep     sweep two settings
  rcgdm plot sweep --x n2 --y e1 --out sweep.pdf    draw that sweep

Each command has its own --help."""
SWEEPS = ("verify", "run")
RESUME = " Finished jobs are kept: run the same command again to resume."
MAKE_ROOM = " Finished jobs are kept: make room, and run the same command again to resume."
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Once(argparse.Action):
    """Stores an option's value. argparse would let a second value replace the first without a word."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        if option_string and self.dest in parser.given and values != getattr(namespace, self.dest):
            if self.nargs not in ("+", "*"):
                parser.error(f"{option_string} was given more than once, and takes one value")
            values = [*getattr(namespace, self.dest), *values]
        parser.given.add(self.dest)
        setattr(namespace, self.dest, values)


class Version(argparse.Action):
    """Looks the version up only when it is asked for, which keeps every other start quick."""

    def __call__(self, parser: Any, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"rcgdm {version('rcgdm')}")
        parser.exit()


class Parser(argparse.ArgumentParser):
    """An argument parser that drops no option, and whose complaints are one sentence.

    Line breaks in the description and the epilog are kept, so that they can hold examples.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"formatter_class": argparse.RawDescriptionHelpFormatter, **options})
        self.given: set[str] = set()
        for default_action in (None, "store"):
            self.register("action", default_action, Once)

    def parse_known_args(self, *args: Any, **options: Any) -> Any:
        self.given.clear()
        return super().parse_known_args(*args, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`).")


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    atexit.register(gc.freeze)  # collecting torch's objects on the way out would take half a second
    parser = Parser(prog="rcgdm", description="Check diffusion theory by experiment.", epilog=EXAMPLES)
    parser.add_argument("--version", action=Version, nargs=0, help="show the version, and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    resume = RESUME if argv and argv[0] in SWEEPS else ""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has α, or a user's letters
    try:
        # Importing a command only once it is chosen keeps `rcgdm --help` instant.
        command = parser.parse_args(argv[:1]).command
        return importlib.import_module(f"sims.commands.{command}").main(argv[1:])
    except InputError as error:
        print(f"rcgdm: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # as in `rcgdm ... | head`
        os._exit(141)
    except OSError as error:
        hint = MAKE_ROOM if resume and error.errno in NO_ROOM else ""
        print(f"rcgdm: {str(error).rstrip('.')}.{hint}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"\nrcgdm: interrupted.{resume}", file=sys.stderr, flush=True)
        os._exit(130)  # threads deep in a matrix product cannot be asked to stop
