"""`make chaos`. docs/operations.md says what it does."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from chaos.rig import can_mount
from chaos.run import run

_UNSHARE = ["unshare", "--user", "--map-root-user", "--mount"]

parser = argparse.ArgumentParser(prog="python -m chaos", description=__doc__)
parser.add_argument("--seeds", type=int, default=20, help="how many seeds to run")
parser.add_argument("--first", type=int, default=1, help="the first of them")
parser.add_argument("--faults", type=int, default=10, help="faults for each seed")
parser.add_argument("--guard-off", action="store_true", help="take the guard out of inserts, so that the check fails")
options = parser.parse_args()

if not can_mount():
    if shutil.which("unshare") and subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode == 0:
        command = [*_UNSHARE, sys.executable, "-m", "chaos", *sys.argv[1:]]
        os.execvpe(command[0], command, os.environ | {"CHAOS_NAMESPACE": "1"})
    print("This system allows no mount namespace, so no disk will be filled.")

signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
injected: Counter[str] = Counter()
failed = []
for seed in range(options.first, options.first + options.seeds):
    folder, began = Path(tempfile.mkdtemp(prefix=f"streams-chaos-{seed}-")), time.monotonic()
    report = run(folder, seed, options.faults, guarded=not options.guard_off)
    injected.update(report.faults)
    print(f"seed {seed}: {', '.join(report.faults)}")
    print(f"  {report.records:,} records and {report.replays} finished replays in {time.monotonic() - began:.0f} s")
    for text in report.problems:
        print(f"  {text}")
    if report.problems:
        print(f"  The logs are in {folder}.")
    else:
        shutil.rmtree(folder)
    failed += [seed] * bool(report.problems)
    sys.stdout.flush()
print(f"{injected.total()} faults: {', '.join(f'{name} {count}' for name, count in sorted(injected.items()))}")
sys.exit(f"The check FAILED for seeds {failed}." if failed else print("Nothing was lost, doubled or changed."))
