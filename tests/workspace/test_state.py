from devtools_mcp.workspace.state import fingerprint
from tests.support import commit_all, git, write


def test_the_fingerprint_follows_the_commit_whether_or_not_refs_are_packed(root):
    commit_all(write(root, {"a": "1"}))
    git(root, "tag", "-a", "-m", "A tag adds a peeled line.", "v1")
    before = fingerprint(root, [])
    git(root, "pack-refs", "--all")
    assert fingerprint(root, []) == before
    git(root, "commit", "--allow-empty", "-m", "Another")
    git(root, "pack-refs", "--all")
    assert fingerprint(root, []) != before


def test_damaged_packed_refs_still_give_a_fingerprint(root):
    commit_all(write(root, {"a": "1"}))
    git(root, "pack-refs", "--all")
    before = fingerprint(root, [])
    write(root, {".git/packed-refs": b"^\xff\nnonsense\n"})
    assert fingerprint(root, []) != before
