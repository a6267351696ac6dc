"""Names the tables and columns that a draft's text drops. Only a rehearsal measures what is lost."""

import re

from devtools_mcp.databases.splitter import split
from devtools_mcp.migrations.engines import Engine
from devtools_mcp.migrations.hazards import find_hazards
from devtools_mcp.migrations.model import Step
from devtools_mcp.text import few

_MAX_NAMED = 20
_DOWN_STEP = re.compile(r"^def downgrade|\basync down\(", re.M)
_NAME = r"""\s*['"]([^'"\n]+)['"]"""
_ALEMBIC_CALL = re.compile(rf"\.(drop_table|drop_column|batch_alter_table)\({_NAME}(?:,{_NAME})?")
_DJANGO_CALL = re.compile(rf"\.(?:DeleteModel\(|RemoveField\(\s*model_name={_NAME},)\s*name={_NAME}")
_TYPEORM_QUERY = re.compile(r"\.query\(\s*`((?:[^`\\]|\\.)*)`")


def notes_on(files: dict[str, str], format: str, engine: Engine) -> list[str]:
    notes = []
    for path, content in files.items():
        up_step = _DOWN_STEP.split(content)[0]
        if format == "alembic":
            notes += _in_words(_of_alembic(up_step))
        elif format == "django":
            notes += _in_words(_of_django(up_step))
        elif format == "typeorm":
            queries = [query.replace("\\`", "`") for query in _TYPEORM_QUERY.findall(up_step)]
            notes += _of_sql(";\n".join(queries), engine)
        elif path.endswith(".sql"):
            notes += _of_sql(content, engine)
    return notes


def _in_words(dropped: list[str]) -> list[str]:
    if not dropped:
        return []
    return [f"This draft DROPS {few(dropped, _MAX_NAMED)}, with the values. Take out what is not meant."]


def _of_alembic(code: str) -> list[str]:
    dropped = []
    batch_table = ""
    for call, first, second in _ALEMBIC_CALL.findall(code):
        if call == "batch_alter_table":
            batch_table = first
        elif call == "drop_table":
            dropped.append(f"the table {first}")
        elif second:
            dropped.append(f"the column {first}.{second}")
        else:
            dropped.append(f"the column {batch_table}.{first}")
    return dropped


def _of_django(code: str) -> list[str]:
    return [
        f"the field {model}.{name}" if model else f"the model {name}"
        for model, name in _DJANGO_CALL.findall(code)
    ]


def _of_sql(sql: str, engine: Engine) -> list[str]:
    step = Step("draft", "", split(sql, engine.name), atomic=True)
    hazards = find_hazards([step], engine)
    dropped = [each for each in hazards if each.rule in ("drop_table", "drop_column")]
    return _in_words([f"the {each.rule.removeprefix('drop_')} {each.subject}" for each in dropped])
