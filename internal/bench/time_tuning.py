#!/usr/bin/env python3
"""Times one random search with "echodag tune" and over ReservoirPy, and prints JSON.

usage: time_tuning.py [--trials 16] [--units 1000] [--echodag BINARY]

A trial draws a reservoir of density 0.1, fits 4500 rows of Lorenz-63, and scores 8
closed-loop forecasts of 200 steps for each alpha. The search "grid" has seven alphas in
a trial, and "single" has one. Both sides try the same settings, with a one-threaded trial
on each core, and share a scan and a Gram matrix among the alphas. Figures are trials per
minute; ours include starting the program, and the peer's leave out its imports.
"""
import os

for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"
os.environ.pop("ECHODAG_DATABASE_URL", None)

import argparse
import csv
import json
import multiprocessing
import pathlib
import subprocess
import tempfile
import time
import warnings

import numpy as np
from reservoirpy.mat_gen import uniform
from reservoirpy.nodes import Reservoir, Ridge

ROWS, FITTED, WASHOUT, HORIZON, ORIGINS, DENSITY = 6000, 4500, 200, 200, 8, 0.1
SPACE = {"h.spectral_radius": "0.1:1.5", "h.leak": "0.05:1", "h.feedback_init.scaling": "0.01:3:log"}
SEARCHES = {"grid": [10.0**k for k in range(-8, -1)], "single": [1e-6]}


def ours(binary, folder, units, trials, readout, alphas):
    """Returns the seconds and the table of trials."""
    cell = {"name": "h", "kind": "esn", "in": ["u"], "units": units, "topology": {"kind": "sparse", "links": round(units * DENSITY)}}
    head = {"name": "y", "kind": readout, "in": ["h"], "width": 3}
    graph = {"washout": WASHOUT, "inputs": [{"name": "u", "width": 3}], "nodes": [cell, head], "outputs": ["y"]}
    (folder / "graph.json").write_text(json.dumps(graph))
    space = {**SPACE, "y.alpha": ",".join(map(str, alphas))}
    flags = {"horizon": HORIZON, "origins": ORIGINS, "holdout": 1 - FITTED / ROWS, "trials": trials, "seeds": 1, "method": "random"}
    command = [binary, "tune", "lorenz.npy", "--graph=graph.json", "--output=best.json", "--table=trials.csv"]
    command += [f"--{k}={v}" for k, v in flags.items()] + [f"--search={k}={v}" for k, v in space.items()]
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True)
    seconds = time.perf_counter() - start
    with open(folder / "trials.csv", newline="") as table:
        return seconds, list(csv.DictReader(table))


def efh(forecasts, truths):
    errors = np.sqrt((((forecasts - truths) / truths.std((0, 1))) ** 2).mean(2))
    return -np.cumprod(1 / (1 + np.exp((np.median(errors, 0) - 0.2) / 0.04))).sum()


def peer_trial(data, units, alphas, radius, leak, scale):
    warnings.simplefilter("ignore")
    reservoir = Reservoir(
        units, sr=radius, lr=leak, input_scaling=scale, rc_connectivity=DENSITY, input_connectivity=1.0, Win=uniform, bias=uniform, seed=1
    )
    states = reservoir.run(data[: ROWS - HORIZON])
    x, y = states[WASHOUT : FITTED - 1], data[WASHOUT + 1 : FITTED]
    origins = np.linspace(FITTED + 1, ROWS - HORIZON, ORIGINS).astype(int)
    truths = np.array([data[o : o + HORIZON] for o in origins])
    sums, losses = Ridge().worker(x, y), []
    for alpha in alphas:
        readout = Ridge(ridge=alpha)
        readout.initialize(x, y)
        readout.master([sums])
        forecasts = np.empty_like(truths)
        for forecast, origin in zip(forecasts, origins):
            reservoir.state = {"out": states[origin - 1]}
            forecast[0] = readout(states[origin - 1])
            for t in range(1, HORIZON):
                forecast[t] = readout(reservoir(forecast[t - 1]))
        losses.append(efh(forecasts, truths))
    return min(losses)


def peer(data, units, alphas, table):
    """Returns the seconds and the best score."""
    jobs = [(data, units, alphas, *(float(row[key]) for key in SPACE)) for row in table]
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        start = time.perf_counter()
        scores = pool.starmap(peer_trial, jobs, chunksize=1)
        return time.perf_counter() - start, min(scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=16)
    parser.add_argument("--units", type=int, default=1000)
    parser.add_argument("--echodag", type=os.path.abspath, help="the default is to build it")
    args = parser.parse_args()
    result = {}
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        binary = args.echodag or folder / "echodag"
        if not args.echodag:
            subprocess.run(["go", "build", "-o", binary, "./cmd/echodag"], cwd=pathlib.Path(__file__).resolve().parents[2], check=True)
        subprocess.run([binary, "generate", "lorenz", f"--steps={ROWS}", "-o", "lorenz.npy"], cwd=folder, check=True)
        for search, alphas in SEARCHES.items():
            runs = {}
            for readout in ("ridge", "auto"):
                seconds, table = ours(binary, folder, args.units, args.trials, readout, alphas)
                runs[readout] = seconds, min(float(row["score"]) for row in table)
            runs["reservoirpy"] = peer(np.load(folder / "lorenz.npy"), args.units, alphas, table)
            result[search] = {k: {"per_minute": round(60 * args.trials / s, 1), "best": round(best, 2)} for k, (s, best) in runs.items()}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
