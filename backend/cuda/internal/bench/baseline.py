"""The eager PyTorch loop that bench compares with. JSON in, JSON out.

States are float32 and W is dense; the Gram matrix and Cholesky are float64. As
on our side, each phase starts and ends with its data on the host.
"""
import json
import statistics
import sys
import time

import torch


def median(call):
    """Times call as main.go does, and also returns its last result."""
    times, begin = [], time.perf_counter()
    while len(times) < 6 and time.perf_counter() - begin < 3:
        start = time.perf_counter()
        result = call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median_low(times[1:] or times), result


def uniform(*shape):
    return 2 * torch.rand(*shape, device="cuda") - 1


class Reservoir:
    def __init__(self, units, links, leak, radius):
        columns = uniform(units, units).topk(links).indices
        # By the circular law, the spectral radius is about √(links · variance).
        values = uniform(units, links) * radius / (links / 3) ** 0.5
        self.w = torch.zeros(units, units, device="cuda").scatter_(1, columns, values).T
        self.w_in, self.bias, self.leak = uniform(3, units), uniform(units), leak

    def step(self, h, drive, out=None):
        if self.leak == 1:
            return torch.tanh(torch.addmm(drive, h, self.w), out=out)
        return torch.lerp(h, torch.addmm(drive, h, self.w).tanh_(), self.leak, out=out)

    def scan(self, inputs):
        """Returns the states for inputs of shape (steps, batch, 3)."""
        states = torch.nn.functional.linear(inputs.cuda().float(), self.w_in.T, self.bias)
        h = torch.zeros_like(states[0])
        for row in states:
            h = self.step(h, row, out=row)
        return states

    def fit(self, inputs, targets, washout, alpha):
        x, y = self.scan(inputs)[washout:].flatten(0, 1), targets.cuda()[washout:].flatten(0, 1)
        blocks = list(zip(x.split(1 << 15), y.split(1 << 15)))
        mean = sum(xb.sum(0, dtype=torch.float64) for xb, _ in blocks) / len(x)
        gram, cross = alpha * torch.eye(len(mean), dtype=torch.float64, device="cuda"), 0
        for xb, yb in blocks:
            centred = xb - mean
            gram.addmm_(centred.T, centred)
            cross += centred.T @ yb
        w = torch.cholesky_solve(cross, torch.linalg.cholesky(gram))
        return w.cpu(), (y.mean(0) - mean @ w).cpu()

    def forecast(self, history, readout, horizon):
        w, intercept = (part.cuda().float() for part in readout)
        h = self.scan(history)[-1]
        future = torch.empty(horizon, len(h), 3, device="cuda")
        for y in future:
            torch.addmm(intercept, h, w, out=y)
            h = self.step(h, torch.addmm(self.bias, y, self.w_in))
        return future.cpu()


def measure(request, units, links, leak, batch):
    rows, washout, steps = request["rows"], request["washout"], request["checked_steps"]
    data = torch.tensor(request["data"], dtype=torch.float64).reshape(-1, 3)
    series = torch.stack([data[i : i + rows + 1] for i in range(batch)], 1)
    reservoir = Reservoir(units, links, leak, request["radius"])
    fit, readout = median(lambda: reservoir.fit(series[:-1], series[1:], washout, request["alpha"]))
    forecast, future = median(lambda: reservoir.forecast(series[:washout], readout, request["horizon"]))
    error = (future[:steps, 0] - data[washout : washout + steps]).square().mean().sqrt()
    return {"fit": fit, "forecast": forecast, "error": error.item()}


@torch.inference_mode()
def main():
    request = json.load(sys.stdin)
    torch.manual_seed(1)
    print("PyTorch", torch.__version__, file=sys.stderr)
    json.dump([measure(request, **workload) for workload in request["workloads"]], sys.stdout)


if __name__ == "__main__":
    main()
