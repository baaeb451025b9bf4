from streams.model.options import Options


class SheetOptions(Options):
    """Reading: workbooks and HTML"""
