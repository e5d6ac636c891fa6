"""The `tolka` command: one module a subcommand, loaded only when it is needed."""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from tolka.errors import TolkaError

COMMANDS = ("corpus", "evaluate")


def main(arguments: Sequence[str] | None = None) -> int:
    app = App(
        name="tolka",
        help="Train a translator from sentence pairs, and run it fast.",
        default_parameter=Parameter(negative_iterable=(), negative_none=()),
        result_action="return_value",
    )
    for name in COMMANDS:
        app.command(f"tolka.cli.{name}:{name}", name=name)
    try:
        app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (TolkaError, CycloptsError) as error:
        print(f"tolka: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader has left, as `head` does; keep Python's last flush quiet
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"tolka: {error.filename}: {error.strerror}" if error.filename else f"tolka: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
