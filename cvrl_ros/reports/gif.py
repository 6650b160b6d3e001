"""The rig in pixels: one pose, or a motion as an animated GIF at the speed of the clock."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cvrl_ros.reports.motion import Motion
from cvrl_ros.reports.scenes import Scene
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.storage.files import write_atomically

_WIDTH = 400
_HEIGHT = 340
_OVERSAMPLING = 3  # Pillow draws with hard edges, which shrinking smooths
_FRAME_SECONDS = 0.04
_MOST_FRAMES = 750
_TRAIL_FRAMES = 25
_LAST_FRAME_MS = 1500
_LINKS, _INK, _SOFT, _FAINT = ('#2f7ed8', '#e8710a'), '#1c2330', '#5b6577', '#c5cbd6'


def write_gif(path: Path, motion: Motion) -> None:
    """A motion of over 30 s is sped up to fit them."""
    scene = Scene('', motion, _WIDTH, _HEIGHT)
    times, poses = scene.poses(_MOST_FRAMES, _FRAME_SECONDS)
    poses = np.nan_to_num(poses)
    # One palette for all frames lets the encoder store only what changes.
    palette = _draw(scene, times[-1], poses).quantize(32)
    frames = [
        _draw(scene, time, poses[: index + 1]).quantize(palette=palette, dither=Image.Dither.NONE)
        for index, time in enumerate(times)
    ]
    durations = [round(1000 * _FRAME_SECONDS)] * (len(frames) - 1) + [_LAST_FRAME_MS]
    content = io.BytesIO()
    frames[0].save(content, 'GIF', save_all=True, append_images=frames[1:], duration=durations, loop=0)
    write_atomically(path, content.getvalue())


def draw_pose(rig: Rig, time: float, positions: np.ndarray) -> np.ndarray:
    """As rows of red, green and blue bytes."""
    scene = Scene('', Motion.still(rig, time, positions), _WIDTH, _HEIGHT)
    return np.array(_draw(scene, time, np.nan_to_num(scene.poses(1)[1])))


def _draw(scene: Scene, time: float, poses: np.ndarray) -> Image.Image:
    """The last pose, behind which the tip leaves a trail."""
    image = Image.new('RGB', (_WIDTH * _OVERSAMPLING, _HEIGHT * _OVERSAMPLING), 'white')
    canvas = ImageDraw.Draw(image)

    def line(points: object, colour: str, width: float) -> None:
        pixels = np.array(points, complex).view(float) * _OVERSAMPLING
        canvas.line(pixels.tolist(), colour, round(width * _OVERSAMPLING))

    def dot(point: complex, colour: str) -> None:
        corners = np.array([point - 6 - 6j, point + 6 + 6j]).view(float) * _OVERSAMPLING
        canvas.ellipse(corners.tolist(), colour)

    if scene.rule_label:
        line(scene.rule, _SOFT, 0.7)
    line(poses[-_TRAIL_FRAMES:, -1, 1], _FAINT, 1.4)
    for link, colour in zip(poses[-1], _LINKS, strict=False):
        line(link, colour, 6)
        dot(link[1], colour)
    dot(poses[-1, 0, 0], _INK)
    image = image.reduce(_OVERSAMPLING)
    labels = ImageDraw.Draw(image)
    font = ImageFont.load_default(14)
    start = scene.rule[0]
    labels.text((start.real, _HEIGHT - 26), f'{time:.1f} s', _INK, font)
    labels.text((start.real, start.imag - 20), scene.rule_label, _SOFT, font)
    return image
