"""Commands for secrets."""

import click

COMMANDS: list[click.Command] = []
