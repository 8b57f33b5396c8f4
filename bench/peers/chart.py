"""The README's chart: some rows' ratios, as bars on a logarithmic axis."""

import math
from collections.abc import Mapping
from html import escape
from typing import Any

# A label, and the job and the case that it stands for.
BARS = [
    ("The fast detector, against MLMD", "fast", "SST-2, 20 words"),
    ("MLMD, int8", "mlmd", "DistilBERT, 20 words, int8"),
    ("MLMD, fp32", "mlmd", "DistilBERT, 20 words, fp32"),
    ("BERT-base, int8", "encoder", "int8, 60 x 25"),
    ("BERT-base, fp32", "encoder", "fp32, 60 x 25"),
    ("PWWS on DistilBERT, screened", "attacks", "pwws, DistilBERT, screened"),
    ("PWWS on DistilBERT, fp32", "attacks", "pwws, DistilBERT, with similarity"),
    ("PWWS on an LSTM", "attacks", "pwws, LSTM, no similarity"),
    ("Training a Char-CNN", "charcnn", "Char-CNN, AG News, training, look-up"),
    ("Fine-tuning BERT-base", "fine-tune", "BERT-base, AG News, training, length-grouped"),
    ("Tokenizing", "tokenize", "WordPiece (BERT)"),
]
TITLE = "Times as fast as the fastest peer"
WIDTH, LEFT, RIGHT, TOP, ROW = 760, 230, 170, 40, 26
TICKS = [1, 2, 5, 10, 20, 50]
STYLE = "@media(prefers-color-scheme:dark){svg{color:#e6edf3}#paper{fill:#0d1117}}"


def _x(ratio: float) -> float:
    return LEFT + (WIDTH - LEFT - RIGHT) * math.log(ratio) / math.log(TICKS[-1])


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(jobs: Mapping[str, Any]) -> str:
    """From the stored tables. A bar whose case has not been run is left out."""
    rows = {(job, row["case"]): row for job, table in jobs.items() for row in table["rows"]}
    bars = [(label, rows[job, case]) for label, job, case in BARS if (job, case) in rows]
    bottom = TOP + ROW * len(bars)
    parts = [f'<g font-weight="600">{_text(10, 24, TITLE)}</g>']
    for tick in TICKS:
        parts.append(f'<path d="M{_x(tick):.0f} {TOP}V{bottom}" stroke="#888" opacity="0.4"/>')
        parts.append(_text(_x(tick), bottom + 16, f"{tick}x", "middle"))
    for place, (label, row) in enumerate(bars):
        y, end = TOP + ROW * place, _x(row["ratio"])
        parts.append(_text(LEFT - 8, y + 17, label, "end"))
        parts.append(f'<path d="M{LEFT} {y + 4}H{end:.0f}v18H{LEFT}z" fill="#0072b2"/>')
        parts.append(_text(max(end, LEFT) + 6, y + 17, f"{row['ratio']:.3g}x {row['peer']}"))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}" role="img" '
        f'width="{WIDTH}" color="#1f2328" fill="currentColor" font-size="13" '
        f'font-family="system-ui, Helvetica, Arial, sans-serif">\n<title>{TITLE}</title>\n'
        f'<style>{STYLE}</style>\n<rect id="paper" width="100%" height="100%" fill="#fff"/>\n'
        + "".join(f"{part}\n" for part in parts)
        + "</svg>\n"
    )
