"""Commands for secrets."""

import sys

import click

from streams.cli import display
from streams.cli.options import Command, with_catalog
from streams.model.errors import RouteError
from streams.routes.catalog import Catalog
from streams.routes.secrets import encrypted


# A password may begin with a dash, and an error about an unknown flag would quote it.
@click.command(cls=Command, context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("password", nargs=-1)
@with_catalog()
def encrypt(catalog: Catalog, password: tuple[str, ...]) -> None:
    """Turn a password into a value that any config file can hold.

    Without PASSWORD it is asked for or read from standard input, which keeps it out of the shell's history.

    Example: streams encrypt < password.txt
    """
    if len(password) > 1:
        raise RouteError("Give one password, in quotes if it has spaces, and no unknown flag")
    if not (clear := password[0] if password else _asked()):
        raise RouteError("The password is empty")
    keyring = catalog.keyring()
    had_key = keyring.key
    click.echo(encrypted(catalog, clear))
    if not had_key:
        display.notify(f"Made the key {keyring.key_file}. Back it up, and keep it out of version control.")


def _asked() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.read().removesuffix("\n").removesuffix("\r")


COMMANDS = [encrypt]
