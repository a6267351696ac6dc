"""With no command: serve MCP on stdio."""

import gc
from argparse import Namespace

from devtools_mcp.settings.root import find_root


def run(options: Namespace) -> int:
    find_root(options.root)  # fail before the slow imports
    gc.disable()  # the imports make many objects and no garbage; the server turns it on again
    from pydantic import BaseModel

    # The SDK defines hundreds of models, and a session uses few. Build each one when it is first used.
    BaseModel.model_config["defer_build"] = True
    from devtools_mcp.cli.terminal import open_dispatcher
    from devtools_mcp.server.main import serve

    serve(open_dispatcher(options, log_level="info", standby=True))
