"""Options for secrets and encrypted files."""

from streams.model.options import Options


class SecretOptions(Options):
    """Secrets and encrypted files"""
