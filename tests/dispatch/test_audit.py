from devtools_mcp.dispatch import audit
from devtools_mcp.settings.project import project_state
from tests.support import call


def test_the_audit_log_rotates_and_keeps_the_newest(root, monkeypatch):
    monkeypatch.setattr(audit, "ROTATE_BYTES", 200)
    log = audit.AuditLog(project_state(root))
    for number in range(100):
        log.append({"number": number})
    numbers = [entry["number"] for entry in log.entries()]
    assert 20 < len(numbers) < 50 and numbers == list(range(100 - len(numbers), 100))


def test_a_huge_argument_is_logged_by_its_length(root):
    call(root, "get_job", job_id="a" * 100_000)
    (entry,) = audit.AuditLog(project_state(root)).entries()
    assert entry["arguments"] == {"job_id": "[100,000 characters]"}
