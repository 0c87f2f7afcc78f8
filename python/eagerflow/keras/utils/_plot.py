"""A model's layers as a diagram."""

import html
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from eagerflow import _arguments, _core
from eagerflow.keras.models import Model

# In points. A character is at most this wide.
_FONT_SIZE, _CHARACTER, _LINE, _PADDING, _GAP = 12, 7.3, 16, 8, 28

_Point = tuple[float, float]


@dataclass(eq=False)
class _Box:
    """A layer or, with no text, a place that keeps an arrow clear of the layers it passes."""

    lines: list[str]
    level: int = 0
    sources: list["_Box"] = field(default_factory=list)
    centre: _Point = (0, 0)

    @property
    def size(self) -> _Point:
        if not self.lines:
            return 0, 0
        width = max(map(len, self.lines)) * _CHARACTER
        return width + 2 * _PADDING, len(self.lines) * _LINE + 2 * _PADDING

    @property
    def corner(self) -> _Point:
        return self.centre[0] - self.size[0] / 2, self.centre[1] - self.size[1] / 2

    def texts(self) -> Iterator[tuple[_Point, str]]:
        """Each line, with the place of its middle."""
        for number, line in enumerate(self.lines):
            yield (self.centre[0], self.corner[1] + _PADDING + (number + 0.5) * _LINE), line


def _add_boxes(
    model: Model,
    entering: list[_Box],
    boxes: list[_Box],
    describe: Callable[[Any], list[str]],
    expand: bool,
) -> list[_Box]:
    """Appends a box for each of the model's layers, and returns those that feed no other."""
    exits: dict[int, list[_Box]] = {}
    first = len(boxes)
    for layer in model.layers if _core.model_is_wired(model) else [model]:
        feeding = _core.model_layers_feeding(model, layer)
        sources = [box for source in feeding for box in exits.get(id(source), ())] or entering
        if expand and layer is not model and isinstance(layer, Model):
            exits[id(layer)] = _add_boxes(layer, sources, boxes, describe, expand)
            continue
        level = max((source.level + 1 for source in sources), default=0)
        boxes.append(_Box(describe(layer), level, list(sources)))
        exits[id(layer)] = [boxes[-1]]
    return [box for box in boxes[first:] if not any(box in later.sources for later in boxes)]


class Diagram:
    """What `plot_model` returns. A notebook shows it."""

    def __init__(self, boxes: list[_Box], along: int) -> None:
        """`along` is the coordinate in which arrows point: 0 for x and 1 for y."""
        self._boxes, self._along = boxes, along
        self._routes = [self._route(source, box) for box in list(boxes) for source in box.sources]
        across = 1 - along
        levels: list[list[_Box]] = [[] for _ in range(max(box.level for box in boxes) + 1)]
        for box in boxes:
            levels[box.level].append(box)
        self._depths = [max(box.size[along] for box in level) for level in levels]
        breadths = [sum(box.size[across] + _GAP for box in level) for level in levels]
        before: dict[_Box, list[_Box]] = {box: [] for box in boxes}
        for route in self._routes:
            for source, box in pairwise(route):
                before[box].append(source)
        depth = _GAP / 2
        for level, thickness, breadth in zip(levels, self._depths, breadths, strict=True):
            level.sort(
                key=lambda b: sum(s.centre[across] for s in before[b]) / (len(before[b]) or 1)
            )
            offset = (max(breadths) - breadth) / 2
            for box in level:
                box.centre = self._point(
                    depth + thickness / 2, offset + (box.size[across] + _GAP) / 2
                )
                offset += box.size[across] + _GAP
            depth += thickness + _GAP
        self._size = self._point(depth - _GAP / 2, max(breadths))

    def _point(self, along: float, across: float) -> _Point:
        return (across, along) if self._along else (along, across)

    def _route(self, source: _Box, target: _Box) -> list[_Box]:
        places = [_Box([], level) for level in range(source.level + 1, target.level)]
        self._boxes.extend(places)
        return [source, *places, target]

    def _arrows(self) -> Iterator[list[_Point]]:
        """Each arrow, with its head, as one line through points."""

        def moved(box: _Box, along: float, across: float = 0) -> _Point:
            x, y = self._point(along, across)
            return box.centre[0] + x, box.centre[1] + y

        for source, *places, target in self._routes:
            points = [moved(source, source.size[self._along] / 2)]
            points.append(moved(source, self._depths[source.level] / 2))
            for place in places:
                points += [moved(place, side * self._depths[place.level] / 2) for side in (-1, 1)]
            points.append(moved(target, -self._depths[target.level] / 2 - _PADDING))
            tip = -target.size[self._along] / 2
            barbs = [moved(target, tip - 5, side) for side in (-3, 3)]
            yield [*points, moved(target, tip), barbs[0], moved(target, tip), barbs[1]]

    def _repr_svg_(self) -> str:
        parts = ['<rect width="100%" height="100%" fill="white"/>']
        for arrow in self._arrows():
            points = " ".join(f"{x:.1f},{y:.1f}" for x, y in arrow)
            parts.append(f'<polyline points="{points}" fill="none" stroke="black"/>')
        for box in (box for box in self._boxes if box.lines):
            (x, y), (width, height) = box.corner, box.size
            place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
            parts.append(f'<rect {place} fill="#eef3f8" stroke="black"/>')
            for (x, y), line in box.texts():
                parts.append(f'<text x="{x:.1f}" y="{y + 4:.1f}">{html.escape(line)}</text>')
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{self._size[0]:.0f}" '
            f'height="{self._size[1]:.0f}" font-family="monospace" font-size="{_FONT_SIZE}" '
            'text-anchor="middle">\n' + "\n".join(parts) + "\n</svg>\n"
        )

    def _save_pixels(self, path: Path, scale: float) -> None:
        from PIL import Image, ImageDraw, ImageFont

        def scaled(*points: _Point) -> list[float]:
            return [number * scale for point in points for number in point]

        width, height = scaled(self._size)
        image = Image.new("RGB", (round(width), round(height)), "white")
        draw, pen = ImageDraw.Draw(image), max(round(scale), 1)
        font = ImageFont.load_default(_FONT_SIZE * scale)
        for arrow in self._arrows():
            draw.line(scaled(*arrow), "black", pen)
        for box in (box for box in self._boxes if box.lines):
            far = box.corner[0] + box.size[0], box.corner[1] + box.size[1]
            draw.rectangle(scaled(box.corner, far), "#eef3f8", "black", pen)
            for (x, y), line in box.texts():
                draw.text((x * scale, y * scale), line, "black", font, "mm")
        image.save(path, "PNG" if not path.suffix else None)


def plot_model(
    model: Model,
    to_file: str | os.PathLike[str] = "model.png",
    show_shapes: bool = False,
    show_dtype: bool = False,
    show_layer_names: bool = False,
    rankdir: str = "TB",
    expand_nested: bool = False,
    dpi: int = 200,
    show_layer_activations: bool = False,
    show_trainable: bool = False,
    splines: str = "ortho",
) -> Diagram:
    """Draws the layers and what feeds each, from top to bottom ("TB") or left to right ("LR").

    An ".svg" file needs nothing else. Any other format needs Pillow. Arrows consist of straight
    lines, whatever `splines` says.
    """
    if not model.built:
        raise ValueError("plot_model: the model is not built. Give it an Input, or call it once.")
    _arguments.check_choice("plot_model", ("TB", "LR"), rankdir=rankdir)

    def describe(layer: Any) -> list[str]:
        kind = type(layer).__name__
        lines = [f"{layer.name} ({kind})" if show_layer_names else kind]
        if show_layer_activations and hasattr(layer, "activation"):
            lines.append(f"Activation: {getattr(layer.activation, '__name__', layer.activation)}")
        if show_shapes:
            lines.append(f"Input shape: {getattr(layer, 'input_shape', '?')}")
            lines.append(f"Output shape: {getattr(layer, 'output_shape', '?')}")
        if show_dtype:
            output = getattr(layer, "output", None)
            lines.append(f"Output dtype: {getattr(getattr(output, 'dtype', None), 'name', '?')}")
        if show_trainable and layer.weights:
            lines.append("Trainable" if layer.trainable else "Not trainable")
        return ["".join(c if c.isprintable() else " " for c in line) for line in lines]

    boxes: list[_Box] = []
    _add_boxes(model, [], boxes, describe, expand_nested)
    diagram, path = Diagram(boxes, along=int(rankdir == "TB")), Path(to_file)
    if path.suffix.lower() == ".svg":
        path.write_text(diagram._repr_svg_(), encoding="utf-8")
        return diagram
    try:
        diagram._save_pixels(path, dpi / 96)
    except ImportError:
        _core.report(f"{path} was not written: run `pip install pillow`, or name an .svg file.")
    return diagram
