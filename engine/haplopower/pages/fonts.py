"""The figures' font. A PDF embeds the letters that it uses, and cutting them from all of DejaVu Sans takes longer than
drawing the figure. So its usual letters are cut out once, into the user's cache. The whole font has any others.
"""

import os
from functools import cache
from io import BytesIO
from pathlib import Path

import matplotlib
import platformdirs
from matplotlib import font_manager

from haplopower.files.tables import write_atomically

_WHOLE, _PART = "DejaVu Sans", "DejaVu Sans, for haplopower"
_USUAL = "".join(map(chr, [*range(0x20, 0x7F), *range(0xA0, 0x100)])) + "−–…′≤≥αβχ\u200b"
_REVISION = 1  # of the choice of letters


def _usual_part() -> bytes:
    from fontTools import subset

    options = subset.Options(glyph_names=True, notdef_outline=True, legacy_kern=True, name_IDs=["*"])
    options.drop_tables += ["FFTM", "MATH"]
    cutter, content = subset.Subsetter(options), BytesIO()
    cutter.populate(text=_USUAL)
    with subset.load_font(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), options) as font:
        cutter.subset(font)
        font.save(content)
    return content.getvalue()


@cache
def families() -> list[str]:
    """For matplotlib's font.family."""
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("haplopower"))
    path = folder / f"font-{_REVISION}-{matplotlib.__version__}.ttf"
    try:
        if not path.is_file():
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, _usual_part())
        font_manager.get_font(path)
    except (OSError, RuntimeError):  # nowhere to write, or a damaged file
        return [_WHOLE]
    font_manager.fontManager.ttflist.append(font_manager.FontEntry(fname=str(path), name=_PART, size="scalable"))
    return [_PART, _WHOLE]
