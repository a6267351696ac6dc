"""python -m benchmarks.chart: draws the first table of docs/performance.md as docs/performance.svg."""

from html import escape
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
LEFT, UNIT, ROW, TOP = 400, 330, 26, 34  # pixels; UNIT is the length of bare pytest's bar


def ratios(page: str) -> list[tuple[str, float]]:
    table = next(block for block in page.split("\n\n") if block.startswith("|"))
    rows = [[cell.strip() for cell in line.split("|")[1:]] for line in table.splitlines()[2:]]
    return [(row[0].replace("`", ""), float(row[4].removesuffix("x"))) for row in rows]


def draw(bars: list[tuple[str, float]]) -> str:
    width = LEFT + round(UNIT * max(1, *(ratio for _, ratio in bars))) + 70
    height = TOP + ROW * len(bars) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="14" fill="#222">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        f'<text x="{LEFT + UNIT}" y="20" text-anchor="middle">time of bare pytest</text>',
        f'<path d="M{LEFT + UNIT} 26V{height - 6}" stroke="#888" stroke-dasharray="4 3"/>',
    ]
    for position, (work, ratio) in enumerate(bars):
        top, length = TOP + ROW * position, round(UNIT * ratio)
        parts += [
            f'<text x="{LEFT - 10}" y="{top + 14}" text-anchor="end">{escape(work)}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{length}" height="18" fill="#2f6fb3"/>',
            f'<text x="{LEFT + length + 6}" y="{top + 14}">{ratio:.2f}x</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    PAGE.with_suffix(".svg").write_text(draw(ratios(PAGE.read_text())))
