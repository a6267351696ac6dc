"""The one error that callers see."""

from collections.abc import Iterable


class DevtoolsError(Exception):
    """A refusal or a failure that names its cause and the next step."""

    def __init__(
        self, code: str, message: str, next: str = "", *, retryable: bool = False, lacks_package: bool = False
    ) -> None:
        super().__init__(f"{message} {next}".strip())
        self.code = code
        self.message = message
        self.next = next
        self.retryable = retryable
        self.lacks_package = lacks_package  # one that install_packages could install


def nearest(word: str, known: Iterable[str], count: int = 3) -> list[str]:
    """The known names that `word` may be a typo of, best first."""
    import difflib

    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold()[:200], by_folded, count)
    return [by_folded[name] for name in close]


def did_you_mean(word: str, known: Iterable[str], count: int = 1) -> str:
    """A sentence with a leading space, or nothing when no name is close."""
    close = nearest(word, known, count)
    if not close:
        return ""
    choices = " or ".join(f"`{name}`" for name in close)
    return f" Did you mean {choices}?"
