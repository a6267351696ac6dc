"""The bundle's entry point. A switch in its form arrives as "true" or "false"."""

import os

from devtools_mcp.cli.main import main
from devtools_mcp.settings.environment import switched_on

if __name__ == "__main__":
    # Only a plain yes lifts the sandbox: a switch that was never touched may arrive unexpanded.
    if os.environ.pop("DEVTOOLS_BUNDLE_UNCONFINED", "").strip().lower() == "true":
        os.environ["DEVTOOLS_SANDBOX"] = "off"
    if switched_on("DEVTOOLS_BUNDLE_BASIC_TOOLS"):
        from devtools_mcp.editors.profiles import BASIC_TOOLSETS  # slow, as it loads the catalog

        os.environ["DEVTOOLS_TOOLSETS"] = ",".join(BASIC_TOOLSETS)
    raise SystemExit(main())
