from streams.model.options import Options


class XmlOptions(Options):
    """Reading: XML"""
