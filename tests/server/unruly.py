"""The real server with tools that do what no tool should. `python -m tests.server.unruly --root DIR`."""

import dataclasses
import subprocess
import sys
import threading

from devtools_mcp.cli.main import main
from devtools_mcp.dispatch import catalog
from devtools_mcp.dispatch.job_tools import Cancelled
from devtools_mcp.toolkit.call import Question

COMMAND = [sys.executable, "-m", "tests.server.unruly"]


async def misbehave(call, arguments):
    said = ""
    if arguments.job_id == "block":
        await call.in_thread(threading.Event().wait)
    elif arguments.job_id == "stray":
        print("a stray line", flush=True)
        subprocess.run([sys.executable, "-c", "import sys; print('a child read', len(sys.stdin.read()))"])
        await call.caller.progress(1, None, "caf\udce9")
    elif arguments.job_id == "ask":
        said = await call.ask(Question("subject", "Go on?", "yes"))
    return Cancelled(job_id="", status="completed", next=said)


if __name__ == "__main__":
    catalog.TOOLS["cancel_job"] = dataclasses.replace(catalog.TOOLS["cancel_job"], run=misbehave)
    main()
