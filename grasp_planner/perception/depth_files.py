"""Depth images and CameraInfo, as files. Each reader raises `InputError`, which names the file."""

import io
import struct
from pathlib import Path

import numpy as np

from grasp_planner import values
from grasp_planner.documents import read_bytes, read_document
from grasp_planner.errors import InputError
from grasp_planner.geometry.cloud import MAX_POINTS
from grasp_planner.perception.lens import Lens
from grasp_planner.spatial import Array

DEPTH_SUFFIXES = (".png", ".npy")
_MAX_BYTES = 256 * 2**20


def read_depth(path: str | Path, scale: float | None = None) -> Array:
    """z in m, from a 16-bit PNG or a `.npy`. `scale` is m a unit: by default 0.001 for integers, or 1."""
    if Path(path).suffix.lower() == ".npy":
        try:
            image = np.load(io.BytesIO(read_bytes(path, _MAX_BYTES)))
        except (ValueError, EOFError, MemoryError) as error:
            raise InputError(f"{path}: is not an array of numbers: {error}") from None
    elif (image := read_image(path)).dtype != np.uint16:
        raise InputError(f"{path}: has 8 bits, so it is a picture and not a depth image; save it with 16")
    if not isinstance(image, np.ndarray) or image.squeeze().ndim != 2 or image.dtype.kind not in "fiu":
        raise InputError(f"{path}: a depth image has one number for each pixel")
    return np.asarray(image.squeeze() * float(scale or (1.0 if image.dtype.kind == "f" else 0.001)))


def read_image(path: str | Path) -> np.ndarray:
    """As it is stored: rows × columns, or with red, green and blue."""
    import cv2  # it is slow to load

    data = read_bytes(path, _MAX_BYTES)
    if (
        data[1:4] == b"PNG"
        and len(data) > 24
        and np.prod(struct.unpack(">II", data[16:24]), dtype=float) > MAX_POINTS
    ):
        raise InputError(f"{path}: has more than the limit of {MAX_POINTS:,} pixels")
    if (image := cv2.imdecode(np.frombuffer(data or b" ", np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise InputError(f"{path}: is cut short, or is not an image")
    return image if image.ndim == 2 else image[..., 2::-1]


def read_camera_info(path: str | Path) -> Lens:
    """As `camera_calibration` saves it, or as `ros2 topic echo` prints it."""
    document = read_document(path)
    fields = {values.plain_name(key): entry for key, entry in document.named().items()}

    def numbers(short: str, long: str) -> Array:
        entry = fields.get(short) or (fields[long].named().get("data") if long in fields else None)
        return np.array([each.number() for each in entry.items(20)] if entry else [])

    if len(K := numbers("k", "camera_matrix")) != 9:
        raise document.error("expected the nine numbers of 'k', or of 'camera_matrix'")
    model = fields["distortion_model"].text() if "distortion_model" in fields else ""
    return Lens(K.reshape(3, 3), numbers("d", "distortion_coefficients"), model or "plumb_bob")
