"""The option --env."""

from argparse import ArgumentParser, ArgumentTypeError


def add_env_option(parser: ArgumentParser, for_what: str) -> None:
    parser.add_argument(
        "--env",
        action="append",
        default=[],
        type=_variable,
        metavar="NAME=VALUE",
        help=f"a variable for {for_what}; may be repeated",
    )


def _variable(word: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if not equals:
        raise ArgumentTypeError("write it as NAME=VALUE")
    return name, value
