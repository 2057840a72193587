"""gpulap in a PyTorch decoder, graphed and eager. Prints name, tab, value.

The decoder is a bf16 decode step with random weights: 16 layers, width 4096, batch 32.
Run the copy that the build puts beside gpulap-bench, with libgpulap.so.0 where the loader finds it.
"""

import ctypes
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from ctypes import byref, c_size_t, c_uint32, c_uint64, c_void_p

import torch
from binding import Result, check, figure, lib
from torch.nn import functional

LAYERS, WIDTH, BATCH, CACHED_TOKENS, HEAD = 16, 4096, 32, 512, 128
HOST_BOUND = 16
driver = ctypes.CDLL("libcuda.so.1")


def current_stream() -> c_void_p:
    return c_void_p(torch.cuda.current_stream().cuda_stream)


class Queue:
    def __init__(self) -> None:
        context, self.handle, self.label = c_void_p(), c_void_p(), c_uint32()
        check(lib.gpulap_attach(None, None, byref(context)))
        check(lib.gpulap_queue_create(context, None, byref(self.handle)))
        check(lib.gpulap_queue_label(self.handle, b"layer", byref(self.label)))

    @contextmanager
    def span(self) -> Iterator[None]:
        span, stream = c_uint64(), current_stream()
        check(lib.gpulap_span_begin(self.handle, stream, self.label, c_uint64(), byref(span)))
        yield
        check(lib.gpulap_span_end(self.handle, span))

    def take_all(self) -> list[Result]:
        torch.cuda.synchronize()
        taken: list[Result] = []
        while True:
            results, count = (Result * 512)(), c_size_t()
            if lib.gpulap_queue_poll(self.handle, results, c_size_t(512), byref(count)) != 0:
                return taken
            taken += results[: count.value]


class Decoder:
    def __init__(self, width: int = WIDTH, batch: int = BATCH) -> None:
        def random(*shape: int) -> torch.Tensor:
            return torch.randn(*shape, device="cuda", dtype=torch.bfloat16) / 50

        shapes = [(width, width), (width, width), (6 * width, width), (width, 3 * width)]
        self.weights = [[random(*shape) for shape in shapes] for _ in range(LAYERS)]
        self.cache = random(batch, width // HEAD, CACHED_TOKENS, HEAD)
        self.tokens = random(batch, 1, width)

    @staticmethod
    def normalize(x: torch.Tensor) -> torch.Tensor:
        scale = torch.rsqrt(x.float().square().mean(dim=-1, keepdim=True) + 1e-6)
        return (x.float() * scale).bfloat16()

    def layer(self, x: torch.Tensor, weights: list[torch.Tensor]) -> torch.Tensor:
        to_query, from_heads, widen, narrow = weights
        query = functional.linear(self.normalize(x), to_query).view(len(x), -1, 1, HEAD)
        heads = functional.scaled_dot_product_attention(query, self.cache, self.cache)
        x = x + functional.linear(heads.reshape(x.shape), from_heads)
        gate, value = functional.linear(self.normalize(x), widen).chunk(2, dim=-1)
        return x + functional.linear(functional.silu(gate) * value, narrow)

    def step(self, queue: Queue | None = None) -> torch.Tensor:
        x = self.tokens
        for weights in self.weights:
            with queue.span() if queue else nullcontext():
                x = self.layer(x, weights)
        return x

    def capture(
        self, layers: Queue | None = None, nodes: Queue | None = None
    ) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph(keep_graph=True)
        with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
            self.step(layers)
        if nodes:
            source = c_void_p(graph.raw_cuda_graph())
            check(lib.gpulap_graph_time_nodes(nodes.handle, source, c_uint64()))
        graph.instantiate()
        return graph


def time_in_turns(queue: Queue, launches: list[Callable[[], int]]) -> list[tuple[float, float]]:
    """The median host time of each launch, and its time until the GPU is done."""
    times: list[list[tuple[int, int]]] = [[] for _ in launches]
    for _ in range(101):
        for launch, own_times in zip(launches, times, strict=True):
            started = time.perf_counter_ns()
            status = launch()
            launched = time.perf_counter_ns()
            torch.cuda.synchronize()
            own_times.append((launched - started, time.perf_counter_ns() - started))
            check(status)
        queue.take_all()
    return [
        (statistics.median(host for host, _ in own), statistics.median(wall for _, wall in own))
        for own in times
    ]


def compare_costs(decoder: Decoder, queue: Queue) -> None:
    graphs = [decoder.capture(), decoder.capture(layers=queue)]
    graphs += [decoder.capture(nodes=queue), decoder.capture(nodes=queue)]
    executables = [c_void_p(graph.raw_cuda_graph_exec()) for graph in graphs]
    stream, tied = current_stream(), c_void_p()
    source = c_void_p(graphs[3].raw_cuda_graph())
    check(lib.gpulap_graph_create(queue.handle, source, executables[3], byref(tied)))

    def plain_launch(executable: c_void_p) -> Callable[[], int]:
        return lambda: int(driver.cuGraphLaunch(executable, stream))

    launches = [*map(plain_launch, executables[:3]), lambda: lib.gpulap_graph_launch(tied, stream)]
    unmarked, layers, nodes, told = time_in_turns(queue, launches)
    figure("graph.decoder_launch_ns", unmarked[0])
    figure("graph.launch_vs_unmarked", nodes[0] / unmarked[0])
    figure("graph.launch_told_vs_unmarked", told[0] / unmarked[0])
    figure("graph.decoder_step_ns", unmarked[1])
    figure("graph.decoder_step_percent", 100 * (layers[1] / unmarked[1] - 1))
    figure("graph.decoder_step_all_nodes_percent", 100 * (nodes[1] / unmarked[1] - 1))
    lib.gpulap_graph_destroy(tied)


def count_host_bound(queue: Queue) -> None:
    """In eager mode: a small decoder, which starves the GPU, and a large one, which does not."""
    for name, decoder in (("small", Decoder(1024, 1)), ("large", Decoder(4096, 512))):
        decoder.step()
        for _ in range(10):
            decoder.step(queue)
        results = queue.take_all()
        flagged = statistics.mean(result.flags & HOST_BOUND != 0 for result in results)
        figure(f"queue.host_bound_{name}_decoder_percent", 100 * flagged)


def compare_with_cupti(decoder: Decoder, queue: Queue) -> None:
    """Last, since graph launches stay slow once the profiler has been on."""
    graph = decoder.capture(nodes=queue)
    queue.take_all()
    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities, acc_events=True) as profile:
        for _ in range(5):
            graph.replay()
            torch.cuda.synchronize()
    results = queue.take_all()
    events = [event for event in profile.events() if event.device_type.name == "CUDA"]
    work = sorted(
        (event for event in events if not event.name.startswith("gpulap_")),
        key=lambda event: event.time_range.start,
    )
    errors = [r.duration_ns - 1e3 * e.device_time for r, e in zip(results, work, strict=True)]
    figure("graph.decoder_nodes", len(results) / 5)
    figure("graph.decoder_flagged_percent", 100 * statistics.mean(r.flags != 0 for r in results))
    figure("graph.decoder_error_median_ns", statistics.median(errors))
    figure("graph.decoder_error_p99_ns", statistics.quantiles(map(abs, errors), n=100)[98])
    figure("graph.decoder_error_max_ns", max(map(abs, errors)))


def main() -> None:
    decoder, queue = Decoder(), Queue()
    decoder.step()
    compare_costs(decoder, queue)
    count_host_bound(queue)
    compare_with_cupti(decoder, queue)


if __name__ == "__main__":
    with torch.no_grad(), torch.cuda.stream(torch.cuda.Stream()):
        main()
