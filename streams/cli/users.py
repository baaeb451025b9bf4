"""Commands for users, groups and API tokens."""

import click

COMMANDS: list[click.Command] = []
