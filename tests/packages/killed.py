"""killed.py ROOT STEP: previews and confirms `add gamma` in this process, and is killed at STEP."""

import os
import signal
import sys
from pathlib import Path

from devtools_mcp.changes import writer
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.jobs.spec import load_work
from devtools_mcp.jobs.store import JobStore, Record
from devtools_mcp.packages import tool, trees
from devtools_mcp.storage import private_folder
from tests.packages.projects import ask

root, step = Path(sys.argv[1]), sys.argv[2]


def die(*_, **__):
    os.kill(os.getpid(), signal.SIGKILL)


def progress(job, message, **_):
    if message.startswith(step):
        die()


async def work_here(call, spec, result, **_):
    store = JobStore(call.project.state)
    record = Record(store.new_id(), call.tool, "")
    private_folder(store.folder / record.id)
    return result(**load_work(spec)(RunningJob(store, record, root, call.redactor, 600), spec))


tool.start_job = work_here
RunningJob.progress = progress
if step == "exchange":
    trees.exchange = die
if step == "manifests":
    writer.Writer.write = die
print(ask(root, add=["gamma"]).text, ask(root, add=["gamma"], confirm=True).text)
