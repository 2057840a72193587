"""gpulap beside CuPy, cuda.core, PyTorch and Triton. Prints name, tab, value.

Run the copy that the build puts beside gpulap-bench, with libgpulap.so.0 where the loader finds it.
"""

import ctypes
import statistics
import subprocess
import time
from collections.abc import Callable
from ctypes import byref, c_int, c_int64, c_void_p
from pathlib import Path
from typing import Any

import cupy
import torch
import triton.testing
from binding import check, figure, lib
from cuda.core import Device, EventOptions

HERE = Path(__file__).parent
SPANS = 256
WORK_KERNELS = 1
Work = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)


def span_cost_ns(record: Callable[[], Any], read: Callable[[Any, Any], float]) -> float:
    """Host time of two new events, two records and a read, as each library's docs write a span."""
    costs = []
    for _ in range(15):
        started = time.perf_counter_ns()
        pairs = [(record(), record()) for _ in range(SPANS)]
        recording = time.perf_counter_ns() - started
        torch.cuda.synchronize()
        started = time.perf_counter_ns()
        while pairs:
            read(*pairs.pop())
        costs.append((recording + time.perf_counter_ns() - started) / SPANS)
    return statistics.median(costs)


def our_span_cost_ns() -> float:
    command = [str(HERE / "gpulap-bench"), "--tsv", "queue.span_ns"]
    return float(subprocess.check_output(command, text=True).split()[1])


def compare_span_costs() -> None:
    torch_stream, cupy_stream = torch.cuda.Stream(), cupy.cuda.Stream(non_blocking=True)
    device = Device()
    device.set_current()
    core_stream = device.create_stream()
    # The option's name differs between releases of cuda.core.
    timing = EventOptions(
        **{name: True for name in EventOptions.__dataclass_fields__ if "timing" in name}
    )
    peers: dict[str, tuple[Callable[[], Any], Callable[[Any, Any], float]]] = {
        "torch": (
            lambda: torch_stream.record_event(torch.cuda.Event(enable_timing=True)),
            torch.cuda.Event.elapsed_time,
        ),
        "cupy": (lambda: cupy_stream.record(cupy.cuda.Event()), cupy.cuda.get_elapsed_time),
        "cuda_core": (lambda: core_stream.record(options=timing), lambda start, stop: stop - start),
    }
    rounds = [
        {name: span_cost_ns(*calls) for name, calls in peers.items()} | {"ours": our_span_cost_ns()}
        for _ in range(3)
    ]
    costs = {name: statistics.median(one[name] for one in rounds) for name in rounds[0]}
    for name, cost in costs.items():
        figure(f"queue.span_{name}_ns", cost)
    figure("queue.span_vs_best_python", costs.pop("ours") / min(costs.values()))


def workloads() -> dict[str, Callable[[], object]]:
    module = cupy.RawModule(path=str(HERE / "kernels.ptx"))
    x, y = (cupy.random.rand(1 << 20, dtype=cupy.float32) for _ in range(2))
    a, b, product = (torch.randn(128, 128, device="cuda") for _ in range(3))

    def kernel(name: str, size: int) -> Callable[[], None]:
        function, arguments = module.get_function(name), (y, x, cupy.int32(size))

        def launch() -> None:
            stream = cupy.cuda.Stream.from_external(torch.cuda.current_stream())
            function((size // 256,), (256,), arguments, stream=stream)

        return launch

    return {
        "saxpy_1k": kernel("saxpy", 1 << 10),
        "saxpy_1m": kernel("saxpy", 1 << 20),
        "logistic_32k": kernel("logistic", 1 << 15),
        "reduce_512k": kernel("reduce", 1 << 19),
        "transpose_256k": kernel("transpose", 1 << 18),
        "cublas_128": lambda: torch.mm(a, b, out=product),
    }


def gpulap_ms(context: c_void_p, launch: Callable[[], object]) -> float:
    """With a new meter, so that its calibration is part of the time to answer."""

    def work(_user: int, _stream: int) -> int:
        launch()
        return 0

    meter, answer = c_void_p(), ctypes.POINTER(c_int64)()
    stream = c_void_p(torch.cuda.current_stream().cuda_stream)
    check(lib.gpulap_meter_create(context, byref(meter)))
    check(lib.gpulap_measure(meter, stream, WORK_KERNELS, Work(work), None, None, byref(answer)))
    median_ns = int(answer[0])  # The struct's first field.
    lib.gpulap_measurement_destroy(answer)
    lib.gpulap_meter_destroy(meter)
    return median_ns / 1e6


def cupti_ns(launch: Callable[[], object]) -> float:
    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities, acc_events=True) as profile:
        for _ in range(300):
            launch()
        torch.cuda.synchronize()
    kernels = [event for event in profile.events() if event.device_type.name == "CUDA"]
    if len({event.name for event in kernels}) != 1:
        raise RuntimeError("the reference needs work that is one kernel")
    return 1e3 * float(statistics.median(event.device_time for event in kernels))


def compare_measuring() -> None:
    context = c_void_p()
    check(lib.gpulap_attach(None, None, byref(context)))
    methods: dict[str, Callable[[Callable[[], object]], float]] = {
        "ours": lambda launch: gpulap_ms(context, launch),
        "do_bench": lambda launch: triton.testing.do_bench(launch, return_mode="median"),
        "do_bench_cudagraph": lambda launch: triton.testing.do_bench_cudagraph(
            launch, return_mode="median"
        ),
    }
    launches = workloads()
    answers, waits = {}, {}
    for name, launch in launches.items():
        for method_name, method in methods.items():
            readings, times = [], []
            for _ in range(3):
                started = time.perf_counter()
                readings.append(method(launch) * 1e6)
                times.append(time.perf_counter() - started)
            answers[name, method_name] = statistics.median(readings)
            waits[name, method_name] = statistics.median(times)

    # Last, since the profiler changes how kernels are launched.
    truths = {name: cupti_ns(launch) for name, launch in launches.items()}
    for method_name in methods:
        errors = {name: abs(answers[name, method_name] - truths[name]) for name in launches}
        figure(f"measure.peer_{method_name}_error_ns", max(errors.values()))
        figure(f"measure.peer_{method_name}_cublas_error_ns", errors["cublas_128"])
        slowest = max(waits[name, method_name] for name in launches)
        figure(f"measure.peer_{method_name}_wall_ms", 1e3 * slowest)
    worst = max(waits[name, "ours"] / waits[name, "do_bench"] for name in launches)
    figure("measure.wall_vs_do_bench", worst)
    check(lib.gpulap_detach(context))


if __name__ == "__main__":
    with torch.cuda.stream(torch.cuda.Stream()):
        compare_span_costs()
        compare_measuring()
