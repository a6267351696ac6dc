"""The log on stderr, redacted like everything else."""

import logging

from devtools_mcp.dispatch.masks import Masks
from devtools_mcp.text import replace_surrogates, strip_ansi


class _Redacting(logging.Formatter):
    def __init__(self, masks: Masks) -> None:
        super().__init__("%(asctime)s devtools-mcp %(levelname)s %(message)s")
        self._masks = masks

    def format(self, record: logging.LogRecord) -> str:
        return self._masks.redactor.redact(strip_ansi(replace_surrogates(super().format(record))))


def log_to_stderr(masks: Masks, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Redacting(masks))
    # Libraries stay at warnings: their debug lines quote whole messages.
    library_level = max(logging.getLevelName(level.upper()), logging.WARNING)
    logging.basicConfig(level=library_level, handlers=[handler], force=True)
    logging.getLogger("devtools_mcp").setLevel(level.upper())
    logging.captureWarnings(True)
