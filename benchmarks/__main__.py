"""`make bench`. Ratios compare runs of one invocation; docs/performance.md has the method."""

import sys
import tempfile
from pathlib import Path

from benchmarks import encrypted, files, lines, previews, scaling, sources, uploads

_ALL = [
    *(files.csv, files.generated, files.small, files.rejects, lines.lines, files.formats),
    *(scaling.scaling, scaling.stages, uploads.upload, previews.preview, sources.s3, sources.postgresql, encrypted.pgp),
]
CASES = {case.__name__: case for case in _ALL}

if unknown := set(sys.argv[1:]) - set(CASES):
    sys.exit(f"There is no case {', '.join(unknown)}. The cases are {', '.join(CASES)}.")
for name in sys.argv[1:] or CASES:
    print(f"{name}: {CASES[name].__doc__}", flush=True)
    with tempfile.TemporaryDirectory(prefix="streams-bench-") as folder:
        CASES[name](Path(folder))
