"""Progress, on standard error when that is a terminal."""

from typing import Any

from tqdm import tqdm


def bar(total: float | None, unit: str, title: str | None = None, shown: bool = True) -> Any:
    return tqdm(
        total=total,
        unit=unit,
        desc=title,
        disable=None if shown else True,
        leave=False,
        dynamic_ncols=True,
    )
