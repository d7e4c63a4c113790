#!/usr/bin/env python3
"""Times echodag and its Python peers in one run, and prints the tables of docs/performance.md.

A part is a workload, "algebra" (Gram matrix, QR and SVD beside SciPy's LAPACK) or "backward" (a
whole training step, beside the forward and backward pass of ResDAG). Needs Go, NumPy and SciPy.
A peer that cannot be imported is named on standard error and left out. JAX is no library but a
program written for this job alone: a compiled lax.scan, BLAS syrk and Cholesky. Figures are
medians in seconds on all cores, after one discarded run, so imports and compilation are not
counted.
"""
import argparse
import pathlib
import re
import statistics
import subprocess
import sys
import time
import warnings

import numpy as np
import scipy.linalg as sl
import scipy.sparse as sp
from scipy.sparse.linalg import eigs

WORKLOADS = {  # units, density, leak
    "standard": (1000, 0.1, 0.3),
    "sparse": (2000, 0.005, 1.0),
    "dense": (500, 1.0, 1.0),
    "small": (100, 0.1, 1.0),
}
ROWS, WASHOUT, HORIZON, RADIUS, ALPHA = 5000, 200, 10000, 0.9, 1e-6
FEATURES = ROWS - WASHOUT, 1000  # the matrix of "algebra"


def lorenz(rows, dt=0.02):
    def f(s):
        return np.array([10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]])

    s, out = np.ones(3), []
    for _ in range(rows + 1000):
        a = f(s)
        b = f(s + dt / 2 * a)
        c = f(s + dt / 2 * b)
        s = s + dt / 6 * (a + 2 * b + 2 * c + f(s + dt * c))
        out.append(s)
    out = np.array(out[1000:])
    return (out - out.mean(0)) / out.std(0)


def median_time(call, repeats):
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def time_echodag(pattern, repeats):
    """Returns the seconds of the Go benchmarks that match, by name."""
    command = ["go", "test", "-run=^$", f"-bench={pattern}", "-benchtime=200ms", f"-count={repeats + 1}"]
    listing = subprocess.run(command, cwd=pathlib.Path(__file__).parent, stdout=subprocess.PIPE, text=True)
    if listing.returncode:
        sys.exit(listing.stdout)
    times = {}
    for name, ns in re.findall(r"^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op", listing.stdout, re.MULTILINE):
        times.setdefault(name, []).append(float(ns) / 1e9)
    return {name: statistics.median(runs[1:]) for name, runs in times.items()}


def time_peer(peer, repeats, *args):
    """Returns the seconds of a peer's phases, by name."""
    try:
        phases = peer(*args)
    except ImportError as error:
        print(f"{peer.__name__} left out: {error}", file=sys.stderr)
        return {}
    return {name: median_time(call, repeats) for name, call in phases.items()}


def peer_reservoirpy(units, density, leak, data):
    from reservoirpy.nodes import Reservoir, Ridge

    held = {}

    def build():
        reservoir = Reservoir(units, sr=RADIUS, lr=leak, rc_connectivity=density, input_connectivity=1.0, seed=1)
        reservoir.initialize(data[:10])
        held["model"] = reservoir >> Ridge(ridge=ALPHA)

    def fit():
        held["model"].fit(data[:-1], data[1:], warmup=WASHOUT)

    def forecast():
        model = held["model"]
        y = model.run(data[:WASHOUT])[-1]
        for _ in range(HORIZON):
            y = model(y)

    return {"build": build, "fit": fit, "forecast": forecast}


def peer_resdag(units, density, leak, data):
    import pytorch_symbolic as ps
    import resdag as rd
    import torch
    from resdag.layers.readouts import RidgeReadoutLayer

    x, held = torch.as_tensor(data)[None], {}

    def build():
        u = ps.Input((1, 3))
        topology = None if density == 1 else ("erdos_renyi", {"p": density})
        h = rd.ESNLayer(units, 3, spectral_radius=RADIUS, leak_rate=leak, topology=topology, seed=1)(u)
        held["model"] = rd.ESNModel(u, RidgeReadoutLayer(units, 3, alpha=ALPHA, name="y")(h)).double()

    def fit():
        rd.ESNTrainer(held["model"]).fit((x[:, :WASHOUT],), (x[:, WASHOUT:-1],), {"y": x[:, WASHOUT + 1 :]})

    def forecast():
        with torch.no_grad():
            held["model"].forecast(x[:, :WASHOUT], horizon=HORIZON)

    return {"build": build, "fit": fit, "forecast": forecast}


def peer_jax(units, density, leak, data):
    import jax

    jax.config.update("jax_enable_x64", True)
    import jax.numpy as jnp

    rng, links, held = np.random.default_rng(1), round(units * density), {}
    columns = np.sort([rng.choice(units, links, replace=False) for _ in range(units)], axis=1)
    values = rng.uniform(-1, 1, (units, links))
    matrix = sp.csr_matrix((values.ravel(), columns.ravel(), np.arange(units + 1) * links))
    values = jnp.asarray(values * RADIUS / abs(eigs(matrix, k=6, return_eigenvectors=False)).max())
    columns, w_in, bias = jnp.asarray(columns, jnp.int32), rng.uniform(-1, 1, (3, units)), rng.uniform(-1, 1, units)

    def step(h, u):
        recurrent = values @ h if density == 1 else (values * h[columns]).sum(1)
        return (1 - leak) * h + leak * jnp.tanh(u @ w_in + bias + recurrent)

    @jax.jit
    def scan(inputs):
        return jax.lax.scan(lambda h, u: (step(h, u),) * 2, jnp.zeros(units), inputs)[1]

    @jax.jit
    def rollout(inputs, w, b):
        return jax.lax.scan(lambda h, _: (step(h, h @ w + b), h @ w + b), scan(inputs)[-1], length=HORIZON)[1]

    def fit():
        states, targets = np.asarray(scan(data[:-1]))[WASHOUT:], data[WASHOUT + 1 :]
        mean = states.mean(0)
        x = states - mean
        gram = sl.blas.dsyrk(1.0, x.T)
        gram[np.diag_indices(units)] += ALPHA
        factor = sl.cho_factor(gram, overwrite_a=True, check_finite=False)
        w = sl.cho_solve(factor, x.T @ targets, check_finite=False)
        held["readout"] = w, targets.mean(0) - mean @ w

    return {"fit": fit, "forecast": lambda: rollout(data[:WASHOUT], *held["readout"]).block_until_ready()}


def peer_lapack():
    x = np.asfortranarray(np.random.default_rng(0).standard_normal(FEATURES))
    return {
        "gram": lambda: sl.blas.dsyrk(1.0, x, trans=1),
        "qr": lambda: sl.qr(x, mode="raw", check_finite=False),
        "svd": lambda: sl.svd(x, full_matrices=False, check_finite=False),
    }


def peer_backward():
    import resdag as rd
    import torch

    def one_pass(dtype):
        layer = rd.ESNLayer(256, 3, spectral_radius=RADIUS, leak_rate=0.3, trainable=True, seed=1).to(dtype)
        head, x = torch.nn.Linear(256, 3).to(dtype), torch.randn(32, 200, 3, dtype=dtype)

        def call():
            layer.reset_state()
            ((head(layer(x)) - x) ** 2).mean().backward()

        return call

    return {"float64": one_pass(torch.float64), "float32": one_pass(torch.float32)}


PEERS = {"ReservoirPy": peer_reservoirpy, "ResDAG": peer_resdag, "JAX": peer_jax}


def print_row(*cells):
    texts = (f"{cell:.3g}" if isinstance(cell, float) else cell or "" for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_head(*names):
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def comparison(ours, theirs):
    """Returns our time, the peers', and the ratio of the fastest of those to ours."""
    fastest = min(filter(None, theirs), default=None)
    return ours, *theirs, fastest and fastest / ours


def report_workloads(names, peers, repeats):
    data, ours = lorenz(ROWS + 1), {}
    print_head("Workload", "Units, density, leak", "Phase", "echodag", *peers, "Ratio")
    for name in names:
        ours |= time_echodag(f"^Benchmark(Build|Fit|Forecast|ForecastFloat32|Step)$/^{name}$", repeats)
        theirs = [time_peer(PEERS[peer], repeats, *WORKLOADS[name], data) for peer in peers]
        title = name, "%d, %g, %g" % WORKLOADS[name]
        for phase in "build", "fit", "forecast":
            print_row(*title, phase, *comparison(ours[f"{phase.title()}/{name}"], [t.get(phase) for t in theirs]))
            title = "", ""
    print_head("Workload", "Forecast in float64", "In float32", "Ratio", "`Session.Step`, µs")
    for name in names:
        wide, narrow = ours[f"Forecast/{name}"], ours[f"ForecastFloat32/{name}"]
        print_row(name, wide, narrow, wide / narrow, ours[f"Step/{name}"] * 1e6)


def report_algebra(repeats):
    ours, theirs = time_echodag("^BenchmarkAlgebra$", repeats), time_peer(peer_lapack, repeats)
    print_head("%d×%d" % FEATURES, "echodag", "SciPy", "Ratio")
    for name, seconds in theirs.items():
        print_row(name, *comparison(ours[f"Algebra/{name}"], [seconds]))
    work = FEATURES[0] * FEATURES[1] ** 2 / 1e9
    print_row("gram, GFLOP/s", work / ours["Algebra/gram"], work / theirs["gram"], None)


def report_backward(repeats):
    ours, theirs = time_echodag("^BenchmarkTrain$", repeats), time_peer(peer_backward, repeats)
    print_head("Forward and backward pass", "echodag", "ResDAG", "Ratio")
    for precision in "float64", "float32":
        print_row(precision, *comparison(ours[f"Train/{precision}"], [theirs.get(precision)]))


def main():
    others = {"algebra": report_algebra, "backward": report_backward}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=[*WORKLOADS, *others], default=[*WORKLOADS, *others])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if workloads := [part for part in args.parts if part in WORKLOADS]:
        report_workloads(workloads, args.peers, args.repeats)
    for part, report in others.items():
        if part in args.parts:
            report(args.repeats)


if __name__ == "__main__":
    main()
