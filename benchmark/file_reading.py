"""CPU time to open large files of each kind.

python benchmark/file_reading.py
"""

import sys
import tempfile
import time
from pathlib import Path

import trimesh

from grasp_planner.documents import read_document
from grasp_planner.geometry import load_surface

sys.path.append(str(Path(__file__).parents[1] / "test"))
from support.pcd import pcd_bytes


def sample_files():
    ball = trimesh.creation.icosphere(6, 0.05)  # 81,920 triangles
    points = ball.sample(300_000)
    return {
        "binary.stl": ball.export(file_type="stl"),
        "text.stl": ball.export(file_type="stl_ascii").encode(),
        "text.obj": ball.export(file_type="obj").encode(),
        "binary.ply": ball.export(file_type="ply"),
        "text.ply": ball.export(file_type="ply", encoding="ascii"),
        "cloud.ply": trimesh.PointCloud(points).export(file_type="ply"),
        "text_cloud.ply": trimesh.PointCloud(points).export(file_type="ply", encoding="ascii"),
        **{f"{form}.pcd": pcd_bytes(points, form) for form in ("ascii", "binary", "binary_compressed")},
        "contacts.yaml": b"- {position: [0.01, 0.02, 0.03], normal: [0, 0, 1]}\n" * 10_000,
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, data in sample_files().items():
            (path := Path(folder, name)).write_bytes(data)
            times = []
            for _ in range(3):
                start = time.process_time()
                (read_document if name.endswith("yaml") else load_surface)(path)
                times.append(time.process_time() - start)
            print(f"{name:24}{len(data) / 1e6:6.1f} MB {min(times) * 1e3:7.0f} ms")


if __name__ == "__main__":
    main()
