"""PCD files, written without the package."""

import struct

import numpy as np


def pcd_bytes(rows, encoding, fields="x y z"):
    rows = np.asarray(rows, "<f4")
    count, columns = rows.shape
    header = (
        f"# .PCD v0.7\nVERSION 0.7\nFIELDS {fields}\nSIZE{' 4' * columns}\nTYPE{' F' * columns}\n"
        f"COUNT{' 1' * columns}\nWIDTH {count}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {count}\n"
        f"DATA {encoding}\n"
    ).encode()
    if encoding == "ascii":
        return header + "".join(" ".join(map(repr, row)) + "\n" for row in rows.tolist()).encode()
    if encoding == "binary":
        return header + rows.tobytes()
    plain = rows.T.tobytes()
    runs = (plain[at : at + 32] for at in range(0, len(plain), 32))
    packed = b"".join(bytes([len(run) - 1]) + run for run in runs)
    return header + struct.pack("<II", len(packed), len(plain)) + packed
