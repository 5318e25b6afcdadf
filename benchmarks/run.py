"""Every speed benchmark, each beside its peer in one process of its own.

    make bench [ARGS="--json ppo_speed render_speed"]

The ratio is the peer's time over ours, and compiling is shown apart. For the readers and the
runtime, the peer is the bare library that we call.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from crossgap.report.text import aligned

MODULES = (
    "style_speed",
    "ppo_speed",
    "render_speed",
    "vision_train_speed",
    "read_logs",
    "runtime_step",
)


SHOWN = ("name", "ours_s", "compile_s", "peer", "peer_s", "ratio")


def rows_of(module):
    """None if it failed, which it has then explained on stderr."""
    code = f"import json, {module}; print(json.dumps(list({module}.rows())))"
    ran = subprocess.run(
        [sys.executable, "-c", code], cwd=Path(__file__).parent, text=True, stdout=subprocess.PIPE
    )
    if ran.returncode:
        return None
    rows = json.loads(ran.stdout.splitlines()[-1])
    return [row | {"ratio": row["peer_s"] / row["ours_s"]} for row in rows]


def cells(row):
    text = {key: one if isinstance(one, str) else f"{one:.3g}" for key, one in row.items()}
    more = ", ".join(f"{key} {one}" for key, one in text.items() if key not in SHOWN)
    return [*(text.get(key, "") for key in SHOWN), more]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("modules", nargs="*", default=MODULES, help=f"some of {', '.join(MODULES)}")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    found = {module: rows_of(module) for module in options.modules}
    rows = [row for some in found.values() for row in some or ()]
    header = ["Name", "Ours, s", "Compiling, s", "Peer", "Peer, s", "Ratio", ""]
    print(json.dumps(rows, indent=2) if options.json else aligned([header, *map(cells, rows)]))
    if failed := [module for module, some in found.items() if some is None]:
        raise SystemExit(f"These failed, and have no rows: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
