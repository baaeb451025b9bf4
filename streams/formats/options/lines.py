from streams.model.options import Options


class LineOptions(Options):
    """Reading: logs, key-value and fixed width"""
