"""With PyTorch, Triton, CuPy and Numba, and so only on a real GPU."""

import concurrent.futures
import copy
import functools
import json
import pickle
import statistics
import threading

import pytest
from conftest import IS_SIMULATED

import gpulap

if IS_SIMULATED:
    pytest.skip("needs a GPU", allow_module_level=True)
torch = pytest.importorskip("torch")
nn = torch.nn
LAYERS = ["layers.0", "layers.1", "layers.2"]


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm, self.up, self.down = (
            nn.LayerNorm(width),
            nn.Linear(width, 4 * width),
            nn.Linear(4 * width, width),
        )

    def forward(self, x):
        return x + self.down(nn.functional.gelu(self.up(self.norm(x))))


class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layers = nn.ModuleList(Block(width) for _ in LAYERS)

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x


@pytest.fixture
def model():
    torch.manual_seed(0)
    yield Model(2048).cuda().bfloat16()
    torch.compiler.reset()


@pytest.fixture
def x():
    return torch.randn(4096, 2048, device="cuda", dtype=torch.bfloat16)


def counts(watch, **options):
    torch.cuda.synchronize()
    return {row.name: row.spans for row in watch.summary(**options).rows()}


def kernels_ns(step):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        step()
        torch.cuda.synchronize()
    events = [e for e in profile.events() if e.device_type.name == "CUDA"]
    return 1e3 * sum(e.device_time for e in events if not e.name.startswith("gpulap"))


def test_streams_of_every_framework_are_read():
    cupy, numba, core = map(pytest.importorskip, ["cupy", "numba.cuda", "cuda.core"])
    queue, device = gpulap.Queue(), core.Device()
    device.set_current()
    streams = [torch.cuda.Stream(), cupy.cuda.Stream(), numba.stream(), device.create_stream()]
    for stream in streams:
        queue.span("given", stream).begin().end()
    with torch.cuda.stream(streams[0]), queue.span("current"):
        pass
    torch.cuda.synchronize()
    results = queue.poll()
    assert len(results) == 5 and len({result.stream_id for result in results}) == 4


def test_modules_are_chosen_and_removal_leaves_no_trace(model, x):
    def state():
        return [
            sorted(vars(module)) for module in model.modules()
        ], torch._dynamo.config.recompile_limit

    before, expected = state(), model(x)
    choices = [
        ({"depth": 1}, LAYERS),
        ({"types": nn.LayerNorm}, [f"{layer}.norm" for layer in LAYERS]),
        ({"names": "*.1.[ud]*"}, ["layers.1.up", "layers.1.down"]),
    ]
    for choice, names in choices:
        with gpulap.torch.watch(model, **choice) as watch:
            assert torch.equal(model(x), expected)
            twins = copy.deepcopy(model), pickle.loads(pickle.dumps(model))
        assert counts(watch) == dict.fromkeys(["Model", *names], 1) and state() == before
    twins[0].layers = nn.ModuleList()
    assert twins[0](x) is x and torch.equal(twins[1](x), expected)
    with pytest.raises(ValueError, match="None of"):
        gpulap.torch.watch(model, names="absent")


@torch.no_grad()
def test_sampling_takes_whole_steps_and_a_pause_takes_none(model, x):
    with gpulap.torch.watch(model, sample=4) as watch:
        for _ in range(8):
            model(x)
        watch.pause()
        model(x)
        assert set(counts(watch).values()) == {2}
        watch.resume()
        for _ in range(4):
            model(x)
    assert set(counts(watch).values()) == {3}


def test_watches_end_in_any_order_and_copies_are_their_own(model, x):
    model.forward = own = functools.partial(Model.forward, model)
    watches = [gpulap.torch.watch(model, depth=0) for _ in range(2)]
    twin = copy.deepcopy(model)
    twin.layers = nn.ModuleList()
    assert twin(x) is x and model(x) is not x
    for watch in watches:
        watch.remove()
        assert counts(watch) == {"Model": 1}
    assert model.forward is own


def test_backward_survives_an_unused_output_and_an_exception(x):
    attention = nn.MultiheadAttention(2048, 16).cuda().bfloat16()
    with gpulap.torch.watch(attention, depth=0) as watch:
        broken = x[:64].clone().requires_grad_()
        attention.in_proj_bias.register_hook(lambda _: 1 / 0 if broken.requires_grad else None)
        loss = attention(broken, broken, broken)[0].sum()
        with pytest.raises(ZeroDivisionError):
            loss.backward()
        broken = x[:64]
        attention(broken, broken, broken)[0].sum().backward()
    assert counts(watch) == {"MultiheadAttention": 2, "MultiheadAttention (backward)": 1}
    assert "unfinished" not in repr(watch)


def test_a_training_step_agrees_with_the_profiler(model, x):
    def step():
        model(x).backward(x)

    step()
    expected = [p.grad.clone() for p in model.parameters()]
    model.zero_grad()
    with gpulap.torch.watch(model) as watch:
        step()
        assert all(map(torch.equal, (p.grad for p in model.parameters()), expected))
        torch.autograd.grad(model(x).sum(), model.layers[2].down.weight)
        assert counts(watch, since_last=True)["Model (backward)"] == 2
        truth = kernels_ns(lambda: [step() for _ in range(10)])
        summary = watch.summary(since_last=True)
    print(summary)
    backward, forward = summary.tree()[0]["spans"]
    assert [len(layer["children"]) for layer in backward["children"]] == [3, 3, 3]
    assert 0.98 < (backward["total_ns"] + forward["total_ns"]) / truth < 1.25


@torch.no_grad()
def test_a_users_graph_on_a_side_stream_gives_every_replay(model, x):
    graph, expected = torch.cuda.CUDAGraph(), model(x)
    with gpulap.torch.watch(model, depth=1) as watch:
        with torch.cuda.graph(graph):
            output = model(x)
        for _ in range(5):
            graph.replay()
    graph.replay()
    assert counts(watch) == dict.fromkeys(["Model", *LAYERS], 5) and torch.equal(output, expected)


@pytest.mark.parametrize("stream_count", [1, 16])
def test_a_graph_captured_while_another_thread_fills_the_gpu_reads_right(stream_count):
    data, stream = torch.ones(1 << 26, device="cuda").neg_(), torch.cuda.Stream()
    others = [torch.cuda.Stream() for _ in range(stream_count)]
    is_busy, is_captured = threading.Event(), threading.Event()

    def fill():
        while not is_captured.is_set():
            earlier = others[0].record_event()
            for other in others * 4:
                with torch.cuda.stream(other):
                    data.neg_()
            earlier.synchronize()
            is_busy.set()

    with gpulap.Queue() as queue, concurrent.futures.ThreadPoolExecutor() as pool:
        graph, filling = torch.cuda.CUDAGraph(), pool.submit(fill)
        try:
            assert is_busy.wait(60)
            with torch.cuda.stream(stream):
                graph.capture_begin(capture_error_mode="relaxed")
                with queue.span("negate", stream):
                    data.neg_()
                graph.capture_end()
        finally:
            is_captured.set()
        filling.result()
        torch.cuda.synchronize()
        truth = kernels_ns(lambda: [data.neg_() for _ in range(9)]) / 9
        for _ in range(9):
            graph.replay()
        torch.cuda.synchronize()
        assert 0.95 < statistics.median(r.duration_ns for r in queue.poll()) / truth < 1.1


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_compiled_training_has_no_graph_break_and_the_same_outputs(model, x, mode):
    compiled = torch.compile(model, fullgraph=True, mode=mode)

    def step():
        model.zero_grad()
        output = compiled(x)
        output.backward(x)
        return output.clone(), model.layers[0].up.weight.grad.clone()

    expected = step()
    with gpulap.torch.watch(compiled, depth=1) as watch:
        for _ in range(4):
            assert all(map(torch.equal, step(), expected))
        counts(watch, since_last=True)
        truth = kernels_ns(lambda: [step() for _ in range(5)])
        print(summary := watch.summary(since_last=True))
    rows = {row.name: row for row in summary.rows()}
    assert all(rows[name].spans == 5 <= rows[f"{name} (backward)"].spans for name in LAYERS)
    assert 0.9 < (rows["Model"].total_ns + rows["Model (backward)"].total_ns) / truth < 1.25
    # The first step begins on an idle GPU, where its first layer may wait for the host.
    fastest = [rows[name].min_ns for name in LAYERS]
    assert max(fastest) < 1.25 * min(fastest)
    assert all(map(torch.equal, step(), expected))


@torch.no_grad()
def test_generate_gives_the_same_tokens_and_marks_host_bound_layers():
    transformers = pytest.importorskip("transformers")
    config = transformers.LlamaConfig(
        hidden_size=512, intermediate_size=1024, num_hidden_layers=2, num_attention_heads=8
    )
    llama = transformers.LlamaForCausalLM(config).cuda().bfloat16().eval()
    prompt = torch.arange(3, 35, device="cuda")[None]
    for options in ({}, {"cache_implementation": "static"}):
        options |= {"max_new_tokens": 8, "min_new_tokens": 8, "do_sample": False}
        expected = llama.generate(prompt, **options)
        with gpulap.torch.watch(llama, names="*.layers.?") as watch:
            assert torch.equal(llama.generate(prompt, **options), expected)
        print(watch)
        assert counts(watch)["model.layers.1"] >= 8 and "host-bound" in repr(watch)


def test_polling_does_not_harm_another_threads_capture(x):
    queue, graph = gpulap.Queue(), torch.cuda.CUDAGraph()
    with gpulap.Timer() as timer, queue.span("before"):
        torch.cuda._sleep(100_000_000)
    side = torch.cuda.Stream()
    with torch.cuda.stream(side), concurrent.futures.ThreadPoolExecutor() as pool:
        graph.capture_begin(capture_error_mode="global")
        x.zero_()
        assert pool.submit(lambda: timer.wait(15) and queue.wait(15)).result()
        graph.capture_end()
    graph.replay()
    assert not x.any()


def test_do_bench_tunes_a_triton_kernel():
    triton = pytest.importorskip("triton")
    global tl
    import triton.language as tl

    configs = [triton.Config({"BLOCK": size}) for size in (16, 1024, 32)]

    @triton.autotune(configs, key=[], do_bench=gpulap.do_bench)
    @triton.jit
    def double(data, BLOCK: tl.constexpr):
        places = data + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(places, 2 * tl.load(places))

    data = torch.zeros(1 << 24, device="cuda")

    def launch():
        double[lambda meta: (len(data) // meta["BLOCK"],)](data)

    launch()
    assert double.best_config is configs[1]
    assert 0.75 < gpulap.do_bench(launch) / triton.testing.do_bench(launch) < 1.1


def test_a_trace_lines_up_with_the_profilers(x, tmp_path):
    queue = gpulap.Queue(timeline=True)
    profile = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    with gpulap.Collector(queue, trace_path=tmp_path / "ours.json"), profile:
        for _ in range(20):
            torch.cuda._sleep(2_000_000)
            with queue.span("cos"):
                x.cos()
            torch.cuda.synchronize()
    profile.export_chrome_trace(str(tmp_path / "theirs.json"))
    theirs = json.loads((tmp_path / "theirs.json").read_text())["traceEvents"]
    kernels = [e["ts"] for e in theirs if e.get("cat") == "kernel" and "cos" in e["name"]]
    spans = [e["ts"] for e in json.loads((tmp_path / "ours.json").read_text()) if "flow_in" in e]
    apart_us = statistics.median(k - s for k, s in zip(sorted(kernels), spans, strict=True))
    print(f"kernels begin {apart_us:.1f} us after their spans")
    assert abs(apart_us) < 100
