"""What is never committed. Only what a file gains counts: the rest is in the history already."""

import re
from collections import Counter

from devtools_mcp.commits.staging import MAX_FILE_MB, Staged, too_large
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.confined import Git
from devtools_mcp.git.differences import Difference, blob_id, blob_sizes, read_blobs
from devtools_mcp.redaction import Redactor
from devtools_mcp.redaction.patterns import to_ascii
from devtools_mcp.redaction.private_keys import find_private_keys
from devtools_mcp.redaction.shapes import find_shapes
from devtools_mcp.text import decode_plain
from devtools_mcp.workspace.paths import display_path

_MARKER = re.compile(r"(?m)^(<{7,}|>{7,})(?: [^\r\n]*)?(?=\r|$)")
_USUAL_MARKER_SIZE = 7
_A_MARKER = "a conflict marker"
_SHOWN = 10

Found = list[tuple[str, str, int]]  # what it is, its text, and its line


def refuse_files(git: Git, staged: Staged, redactor: Redactor) -> None:
    written = [each for each in staged.differences if each.new.is_blob]
    found = _search_blobs(git, [each.new.id for each in written], redactor)
    suspects = [each for each in written if found.get(each.new.id)]
    before = _search_blobs(git, [each.old.id for each in suspects if each.old.is_blob], redactor)
    hidden_objects = staged.hidden_objects - {blob_id(b"", git.checkout.hash_name)}

    faults = []
    for each in written:
        name = _name_of(git, each)
        if each.new.id not in found:  # staged by a person, so its size has not been looked at
            raise too_large(name)
        if each.new.id in hidden_objects:
            faults.append(f"{name}: the content of a hidden file")
        if each.letter in "AR":
            faults += [f"{name}: {what} in its name" for what, _, _ in _secrets_in(each.path, redactor)]
        gained = _gained(found[each.new.id], before.get(each.old.id, []))
        faults += [f"{name}:{line}: {what}" for what, _, line in gained]
    if faults:
        more = [f"and {len(faults) - _SHOWN:,} more"] if len(faults) > _SHOWN else []
        only_markers = all(fault.endswith(_A_MARKER) for fault in faults)
        raise DevtoolsError(
            "conflict_marker" if only_markers else "secret_in_commit",
            "\n".join(["Nothing was committed, since the commit would add:", *faults[:_SHOWN], *more]),
            "Take that out, or name the other files in `paths`. If it is meant, a person can commit it.",
        )


def refuse_message(message: bytes, redactor: Redactor) -> None:
    for what, _, line in _secrets_in(decode_plain(message), redactor):
        fault = f"Nothing was committed: line {line} of the message holds {what}."
        raise DevtoolsError("secret_in_commit", fault, "Take it out.")


def _search_blobs(git: Git, ids: list[str], redactor: Redactor) -> dict[str, Found]:
    """Without those that are too large."""
    sizes = {blob: size for blob, size in blob_sizes(git, ids).items() if size <= MAX_FILE_MB << 20}
    found = {}
    for blob, data in read_blobs(git, sizes):
        text = decode_plain(data)
        found[blob] = _secrets_in(text, redactor) + _markers_in(text)
    return found


def _secrets_in(text: str, redactor: Redactor) -> Found:
    places = [
        ("the value of a known secret", value, text.find(value)) for value in redactor.known_values_in(text)
    ]
    for span in (*find_shapes(to_ascii(text)), *find_private_keys(text)):
        places.append((f"a key ({span.kind})", text[span.start : span.end], span.start))
    return _with_lines(text, places)


def _markers_in(text: str) -> Found:
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return []
    markers = list(_MARKER.finditer(text))
    signs = {marker[1] for marker in markers}
    places = []
    for marker in markers:
        size = len(marker[1])
        # The attribute conflict-marker-size makes them longer. A long one with no partner is decoration.
        if size == _USUAL_MARKER_SIZE or {"<" * size, ">" * size} <= signs:
            places.append((_A_MARKER, marker[0], marker.start()))
    return _with_lines(text, places)


def _with_lines(text: str, places: Found) -> Found:
    """Turns offsets into line numbers."""
    found = []
    line, counted_to = 1, 0
    for what, value, offset in sorted(places, key=lambda place: place[2]):
        line += text.count("\n", counted_to, offset)
        counted_to = offset
        found.append((what, value, line))
    return found


def _gained(now: Found, before: Found) -> Found:
    """A secret that the file held already may recur. A marker may not."""
    allowed = Counter(value for _, value, _ in before)
    gained = []
    for what, value, line in now:
        if not allowed[value]:
            gained.append((what, value, line))
        elif what == _A_MARKER:
            allowed[value] -= 1
    return gained


def _name_of(git: Git, difference: Difference) -> str:
    return display_path(difference.path.removeprefix(git.checkout.prefix))
