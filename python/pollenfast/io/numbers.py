"""Numbers as spreadsheets write them in any locale: 1234.5, 1.234,5, 1 234,5, 1'234.5, 1,2E+03."""

import re
import unicodedata

_SIGNS = str.maketrans("−．，", "-.,")
_GROUPED = r"[1-9]\d{{0,2}}(?:{0}\d{{2,3}})*{0}\d{{3}}"  # Pairs are Indian: 1,20,000.
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:\d+|(?={re.escape(mark)}\d)|"
        + "|".join(_GROUPED.format(re.escape(group)) for group in (other, " ", "'", "’"))
        + rf")(?:{re.escape(mark)}\d*)?(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def readings(text: str) -> dict[str, float]:
    """Return the value of `text` under each decimal mark with which it is a number.

    >>> readings("1,5"), readings("1,500"), readings("a")
    ({',': 1.5}, {'.': 1500.0, ',': 1.5}, {})
    """
    text = "".join(" " if unicodedata.category(char) == "Zs" else char for char in text)
    text = text.translate(_SIGNS).strip()
    return {
        mark: float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }
