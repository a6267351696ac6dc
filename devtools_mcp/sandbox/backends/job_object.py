"""A Windows Job Object. Its last handle closes when the worker dies, which ends every process in it."""

import ctypes
import sys
import time
from ctypes import c_int64, c_size_t, c_uint32, c_void_p

from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.policy import Limits

assert sys.platform == "win32"

# Kinds of information about a job.
_ACCOUNTING = 1
_EXTENDED_LIMITS = 9

# Flags of its limits.
_ACTIVE_PROCESS = 0x8
_JOB_MEMORY = 0x200
_DIE_ON_UNHANDLED_EXCEPTION = 0x400
_KILL_ON_CLOSE = 0x2000

# The rights that we need to a process.
_TERMINATE_SET_QUOTA_RESUME = 0x1 | 0x100 | 0x800

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = c_void_p


class _BasicLimits(ctypes.Structure):
    _fields_ = (
        ("times", c_int64 * 2),
        ("flags", c_uint32),
        ("working_set", c_size_t * 2),
        ("processes", c_uint32),
        ("affinity", c_size_t),
        ("classes", c_uint32 * 2),
    )


class _Limits(ctypes.Structure):
    _fields_ = (
        ("basic", _BasicLimits),
        ("io", c_int64 * 6),
        ("process_memory", c_size_t),
        ("job_memory", c_size_t),
        ("peaks", c_size_t * 2),
    )


class _Accounting(ctypes.Structure):
    _fields_ = (
        ("times", c_int64 * 4),
        ("page_faults", c_uint32),
        ("total", c_uint32),
        ("active", c_uint32),
        ("ended_by_limit", c_uint32),
    )


class Job:
    def __init__(self, limits: Limits) -> None:
        self._processes = limits.processes
        self._handle = c_void_p(_checked(_kernel.CreateJobObjectW(None, None)))
        wanted = _Limits(job_memory=limits.memory_mb << 20)
        wanted.basic.flags = _ACTIVE_PROCESS | _JOB_MEMORY | _DIE_ON_UNHANDLED_EXCEPTION | _KILL_ON_CLOSE
        wanted.basic.processes = limits.processes
        size = ctypes.sizeof(wanted)
        _checked(_kernel.SetInformationJobObject(self._handle, _EXTENDED_LIMITS, ctypes.byref(wanted), size))

    def adopt_and_resume(self, pid: int) -> None:
        process = c_void_p(_checked(_kernel.OpenProcess(_TERMINATE_SET_QUOTA_RESUME, False, pid)))
        try:
            _checked(_kernel.AssignProcessToJobObject(self._handle, process))
            if ctypes.WinDLL("ntdll").NtResumeProcess(process) < 0:
                raise OSError("the process could not be resumed")
        finally:
            _kernel.CloseHandle(process)

    def exceeded(self) -> StopReason | None:
        """Past the cap on memory, allocations fail by themselves."""
        return StopReason.PROCESSES if self._active() >= self._processes else None

    def terminate(self) -> None:
        deadline = time.monotonic() + 10
        while self._active() and time.monotonic() < deadline:
            _kernel.TerminateJobObject(self._handle, 1)
            time.sleep(0.005)

    def close(self) -> None:
        _kernel.CloseHandle(self._handle)
        self._handle = c_void_p()

    def _active(self) -> int:
        found = _Accounting()
        if self._handle:  # a null handle would mean the job that we ourselves are in
            size = ctypes.sizeof(found)
            _kernel.QueryInformationJobObject(self._handle, _ACCOUNTING, ctypes.byref(found), size, None)
        return int(found.active)


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
