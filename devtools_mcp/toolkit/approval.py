"""Asks a person to approve one thing, and says how to go on if they did not."""

from dataclasses import dataclass

from devtools_mcp.toolkit.call import Call, Question


@dataclass(frozen=True)
class NotApproved:
    code: str
    next: str
    # The caller must then discard its preview. Otherwise an agent could ask again until someone gives in.
    declined: bool


async def ask_approval(call: Call, question: Question, noun: str, command: str) -> NotApproved | None:
    """None if a person approved. `command` is what they can run to review and apply it themselves.

    The call may end here and be repeated with the answer, so change nothing before asking.
    """
    answer = await call.ask(question)
    if answer == "accept":
        return None
    if answer == "decline":
        step = f"The person did not approve this {noun}. Ask them what to change."
        return NotApproved(code="not_approved", next=step, declined=True)
    reasons = {
        "cancel": "The request for approval was dismissed.",
        "timeout": "Nobody answered the request for approval.",
        "unavailable": f"A person must approve this {noun}, and cannot be asked from here.",
    }
    code = "approval_required" if answer == "unavailable" else "not_approved"
    step = f"{reasons[answer]} A person can review and apply it with `{command}`."
    return NotApproved(code, step, declined=False)
