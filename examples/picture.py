"""scripts/demo | python examples/picture.py > docs/demo.svg: draws the demo's tests and its commit."""

import io
import re
import sys

from rich.console import Console

from devtools_mcp.cli.output import coloured

SHOWN = r"\n> (run_tests|commit_changes)\("

steps = [step for step in re.split(r"\n(?=# )", sys.stdin.read()) if re.search(SHOWN, step)]
console = Console(record=True, width=110, file=io.StringIO())
text = coloured("\n".join(steps).strip())
text.highlight_regex(r"(?m)^> .*", "bold")
text.highlight_regex(r"(?m)^(?:# |\[job ).*", "dim")
console.print(text)
svg = console.export_svg(title="scripts/demo", unique_id="demo")
sys.stdout.write(re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL))  # they load from the network
