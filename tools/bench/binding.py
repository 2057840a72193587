"""What the Python benchmarks share."""

import ctypes
from ctypes import c_char_p, c_int32, c_int64, c_uint32, c_uint64

lib = ctypes.CDLL("libgpulap.so.0")


class Result(ctypes.Structure):
    """gpulap_result, with only the fields that are read here spelt out."""

    _fields_ = (
        ("outcome_and_label", c_int32 * 4),
        ("name", c_char_p),
        ("duration_ns", c_int64),
        ("origin_and_times", c_uint64 * 7),
        ("flags", c_uint32),
        ("parent_name", c_char_p),
    )


def figure(name: str, value: float) -> None:
    print(f"{name}\t{value:.{0 if abs(value) > 99 else 3}f}", flush=True)


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"gpulap status {status}")
