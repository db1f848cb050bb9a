"""The anonymiser's search for faces: several views of each picture, down to faint detections."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import gst, models, pictures
from .gst import GstCvcl
from .pictures import Layout, Step

# A row for each box: left, top, right, bottom, confidence.
Boxes = NDArray[np.float32]

FAINT = 0.2  # the least that is reported
TURNED_HANDICAP = 0.2  # few faces lie on their side, so more of what seems to is false
SMALLEST_SIZE, LARGEST_SIZE, LARGEST_PHOTO_SIZE = 960, 2560, 4096
TURNS = ("rotate-90", "rotate-270", "rotate-180")
TURN_SECONDS = 0.25  # between two looks at a turned view that has found nothing of its own
ALERT_SECONDS = 1.0


@dataclass
class View:
    factory: str
    properties: dict[str, object]
    orientation: str = "rotate-0"
    handicap: float = 0
    period: int = 1  # in frames
    alert_until: int = field(default=-1, init=False)  # it sees every frame up to this one

    def elements(self) -> list[Any]:
        tag = gst.make("taginject", {"tags": f"image-orientation={self.orientation}"})
        return [tag, gst.make(self.factory, self.properties)]


def cascade_views(model: str) -> list[View]:
    """Each stock cascade finds faces that the others miss. The profile's knows one side only."""
    settings = {"scale-factor": 1.1, "min-size-width": 20, "min-size-height": 20}
    views = [(model, "rotate-0")]
    if model == models.CASCADE:
        views += [("haarcascade_frontalface_alt2.xml", "rotate-0")]
        views += [("haarcascade_profileface.xml", side) for side in ("rotate-0", "flip-rotate-0")]
    return [View("cvclfacedetect", {"profile": name, **settings}, side, -0.5) for name, side in views]


def views_of(model: str, layout: Layout, rate: float | None, size: int | None) -> list[View]:
    """`rate` is None for a photo, which has no neighbours to help, and gets every view in full."""
    if models.is_cascade(model):
        return cascade_views(model)

    def view(side: int, orientation: str = "rotate-0", handicap: float = 0, period: int = 1) -> View:
        properties = {"model": model, "size": side, "threshold": FAINT + handicap}
        return View("cvcldetect", properties, orientation, handicap, period)

    longer = max(layout.width, layout.height)
    largest = LARGEST_SIZE if rate else LARGEST_PHOTO_SIZE
    size = size or min(max(longer, min(2 * longer, SMALLEST_SIZE)), largest)
    if rate:
        period = max(round(rate * TURN_SECONDS), 1)
        return [view(size), *(view(min(size, max(size // 2, 480)), turn, TURNED_HANDICAP, period)
                              for turn in TURNS)]
    sizes = sorted({size, min(2 * size, max(size, 2048)), max(size // 3, 32)})
    return [*map(view, sizes), view(size, "flip-rotate-0"),
            *(view(min(size, 1280), turn, TURNED_HANDICAP) for turn in TURNS)]


def boxes_in(sample: Any, handicap: float) -> Boxes:
    found = GstCvcl.buffer_get_cvcl_objects(sample.get_buffer(), 0).get_objects()
    rows = [(o.x, o.y, o.x + o.width, o.y + o.height, min(o.confidence - handicap, 1)) for o in found]
    return np.array(rows, np.float32).reshape(-1, 5)


def areas(boxes: Boxes) -> NDArray[np.float32]:
    return np.asarray((boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1]))


def covered(boxes: Boxes, by: Boxes) -> NDArray[np.float32]:
    """The share of each box (rows) that lies inside each other one (columns)."""
    low = np.maximum(boxes[:, None, :2], by[None, :, :2])
    high = np.minimum(boxes[:, None, 2:4], by[None, :, 2:4])
    return np.asarray((high - low).clip(0).prod(axis=2) / areas(boxes)[:, None].clip(1))


def distinct(boxes: Boxes) -> Boxes:
    """Drops each box that a more confident one mostly covers."""
    boxes = boxes[np.argsort(-boxes[:, 4], kind="stable")]
    alive = np.ones(len(boxes), bool)
    for index in range(len(boxes) - 1):
        if alive[index]:
            alive[index + 1:] &= covered(boxes[index + 1:], boxes[index:index + 1])[:, 0] < 0.65
    return boxes[alive]


class Search:
    def __init__(self, views: list[View], steps: list[Step], layout: Layout, alert: int) -> None:
        self.views, self.steps, self.layout, self.alert = views, steps, layout, alert

    def look(self, number: int, pixels: bytes, thorough: bool = False) -> Boxes:
        due = [
            (view, step) for place, (view, step) in enumerate(zip(self.views, self.steps))
            if thorough or number <= view.alert_until
            or (number + place * view.period // len(TURNS)) % view.period == 0
        ]
        buffer = self.layout.wrap(pixels)
        for view, step in due:
            step.put(buffer)
        found = [boxes_in(step.take(), view.handicap) for view, step in due]
        # A view that sees a face better than the first one does looks at every frame for a while.
        for (view, _), boxes in zip(due[1:], found[1:]):
            known = (covered(boxes, found[0]) > 0.5) & (found[0][:, 4] >= boxes[:, 4:])
            if (~known.any(axis=1) & (boxes[:, 4] >= 0.45)).any():
                view.alert_until = number + self.alert
        return distinct(np.concatenate(found))


@contextlib.contextmanager
def searching(model: str, layout: Layout, rate: float | None, size: int | None) -> Iterator[Search]:
    views = views_of(model, layout, rate, size)
    with contextlib.ExitStack() as stack:
        steps = [stack.enter_context(pictures.step(layout, *view.elements())) for view in views]
        yield Search(views, steps, layout, round(ALERT_SECONDS * (rate or 0)))


def with_cuts(layout: Layout, frames: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each frame, and whether it seems to start a shot: its change dwarfs the one before."""
    deep = layout.format == "I420_10LE"
    step = max(layout.width // 64, 1)
    before, usual = None, 0.0
    for pixels in frames:
        luma = np.frombuffer(pixels, "<u2" if deep else "u1", layout.width * layout.height)
        small = luma.reshape(layout.height, -1)[::step, ::step] / (4 if deep else 1)
        change = 0.0 if before is None else float(np.abs(small - before).mean())
        yield pixels, before is None or change > 10 + 2 * usual
        before, usual = small, max(change, 0.7 * usual)
