"""Options for who is told of a load."""

from streams.model.options import Options


class NotificationOptions(Options):
    """Notifications"""
