"""The caps on processes, memory, disk and output."""

import sys

import pytest

from devtools_mcp.sandbox.policy import Limits
from tests.sandbox.setups import OFF, VIEWS, backends_and_controls, on, unix_only


def held_out(bench, script, kind, capped=True, **limits):
    """Whether the script reached its end. Where a cap is polled, it has ten seconds to notice."""
    linger = 10 if capped and bench.setup.gives("caps") else 0
    script = f"if attempt(lambda: {script}):\n    time.sleep({linger}); say('held out')"
    outcome = bench.run(script, limits=Limits(**limits))
    assert outcome.stopped == kind or outcome.exit_code == 0, outcome.output
    return "held out" in outcome.output


@backends_and_controls
def test_processes_are_capped(bench):
    child = "[sys.executable, '-S', '-c', 'input()']" if sys.platform == "win32" else "['cat']"
    start = f"subprocess.Popen({child}, stdin=subprocess.PIPE)"
    script = f"globals().update(held=[{start} for _ in range(16)])"
    bench.expect("caps", held_out(bench, script, "processes", processes=10))


@backends_and_controls
def test_memory_is_capped(bench):
    bench.expect("caps", held_out(bench, "globals().update(held=b'x' * (100 << 20))", "memory", memory_mb=64))


@unix_only
@backends_and_controls
def test_shared_memory_counts_towards_the_cap(bench):
    fill = "[m.write(b'x' * (1 << 20)) for m in [__import__('mmap').mmap(-1, 100 << 20)] for _ in range(100)"
    script = f"{fill} if not globals().update(held=m)]"
    bench.expect("caps", held_out(bench, script, "memory", memory_mb=64))


@on(*VIEWS, OFF)
@pytest.mark.parametrize("place", ["'.'", "os.environ['TMPDIR']", "cache"], ids=["project", "temp", "cache"])
def test_disk_is_capped(bench, place):
    script = f"all(put({place} + f'/f{{n}}', 'x' * (1 << 20)) for n in range(48)) or open('/no/room')"
    if place == "'.'":
        bench.expect("disk", held_out(bench, script, "disk", bench.setup.confined, disk_mb=8))
    else:  # even `off` watches its own folders
        assert not held_out(bench, script, "disk", disk_mb=8)


@on(*VIEWS, OFF)
def test_output_is_capped(bench):
    flood = "for _ in range(1000): print('x' * 9999)"
    outcome = bench.run(flood, limits=Limits(output_mb=1))
    assert outcome.stopped == "output"
    assert 1 << 20 < len(outcome.output) < 8 << 20
    assert bench.run(flood).exit_code == 0
