from streams.model.options import Options


class JsonOptions(Options):
    """Reading: JSON"""
