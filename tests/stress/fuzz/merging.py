"""An editor's config is left alone, or gets our entries and gives them back with the user's data whole."""

import copy
import json

from devtools_mcp.editors.files import disk
from devtools_mcp.editors.files.document import CannotEdit
from devtools_mcp.editors.files.entries import Entry, SharedFile, items
from devtools_mcp.editors.files.install_record import InstallRecord
from devtools_mcp.editors.files.merge import merge

ENTRIES = [Entry(("a", "b", "ours"), {"k": 1}), Entry(("a", "flag"), "on"), *items(("c", "list"), ["x", "y"])]
SEEDS = [
    b"",
    b'{"a": {"b": {"p": 1}, "flag": true}, "c": {"list": ["w", "x"]}}',
    b'// mine\r\n{\r\n\t"a": { /* } */ },\r\n\t"c": {"list": [\r\n"w", // why\r\n],},\r\n}\r\n',
    b'p = 1\n\n# mine\n[a]\nflag = true  # why\n[a.b]\nq = """\n[c]\n"""\n\n[c]\nlist = [\n  "w", # ]\n]\n',
    b"a.b = { p = 'x' }\r\nc = { list = [] }\r\n[[d]]\r\n\"e f\" = 1979-05-27",
]
WORDS = [
    *b"{ } [ ] , : = . \" ' ''' \"\"\" # // /* */ \\ {} [] null 1 \xff \xe2\x80\xa8".split(b" "),
    *(b"\n", b"\r\n", b"\r", b" ", b'"a": {},', b'"flag": 1,', b'"list": [],', b"\n[a.b.z]\n", b"\n[c.z]\n"),
]


def merged(name, text, entries, receipt):
    document = disk.parse(name, text)
    merge(document, SharedFile(name, entries), receipt)
    return document.text


def same(one, other):
    """Unlike ==, this holds for NaN and tells 1 from true."""
    return len({json.dumps(data, sort_keys=True, default=str) for data in (one, other)}) == 1


def check(data):
    text = data.decode(errors="surrogateescape")
    for name in ("f.json", "f.toml"):
        receipt = InstallRecord()
        try:
            before = disk.parse(name, text).data
            new = merged(name, text, ENTRIES, receipt)
        except CannotEdit:
            continue
        wanted = copy.deepcopy(before)
        wanted.setdefault("a", {}).setdefault("b", {})["ours"] = {"k": 1}
        wanted["a"]["flag"] = "on"
        members = wanted.setdefault("c", {}).setdefault("list", [])
        members += [each for each in "xy" if each not in members]
        assert same(disk.parse(name, new).data, wanted)
        assert merged(name, new, ENTRIES, receipt) == new
        assert same(disk.parse(name, merged(name, new, [], receipt)).data, before)
