"""The command line: one file for each group of commands."""

import gc


def main() -> None:
    # Imports make no garbage, and looking for some takes a fifth of the start-up.
    gc.disable()
    from solution.cli.app import run_command

    gc.freeze()
    gc.enable()
    run_command()
