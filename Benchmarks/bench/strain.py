"""How the rig and the generator behave through a stall, under overload, and over a long time."""

import json
import os
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from .lab import BENCHMARKS, BenchError, Lab, Report, pss_bytes
from .results import Result


def stall(lab: Lab) -> Iterator[Result]:
    """A worker stopped for one second, in an open loop whose few readers would hide it."""
    seconds = 4 if lab.is_quick else 10
    with lab.rig() as rig, ThreadPoolExecutor(1) as pool:
        worker = rig.pids()["worker-1"]
        run = pool.submit(rig.load, "echo", "--rate", 200, readers=10, seconds=seconds)
        time.sleep(seconds / 3)
        os.kill(worker, signal.SIGSTOP)
        began = time.monotonic()
        time.sleep(1)
        os.kill(worker, signal.SIGCONT)
        length = time.monotonic() - began
        latency = run.result()["tap_latency_us"]
    # Taps that fall due in the stall wait evenly from its whole length down to nothing.
    for key, share_slower in [("p95", 0.05), ("p99", 0.01), ("max", 0)]:
        expected = (length - share_slower * seconds) * 1e6
        yield Result(f"Stall, tap {key} against arithmetic", latency[key], "µs", expected, at_least=0.95, at_most=1.05)


def overload(lab: Lab) -> Iterator[Result]:
    """Twice the capacity, between two light spells."""
    length, readers = (4 if lab.is_quick else 10), 1000
    with lab.rig() as rig:
        (full,) = lab.alternate(lambda: rig.load("echo", "--think", 0, readers=readers, seconds=max(2, lab.seconds)))
        capacity = median(run["taps_per_second"] for run in full)
        stages = [(2, capacity / 10), (length, 2 * capacity), (3, capacity / 10)]
        plan = rig.directory / "overload.json"
        steps = [{"duration": f"{seconds}s", "rate": rate} for seconds, rate in stages]
        plan.write_text(
            json.dumps({"readers": readers, "stages": steps, "mix": [{"device": "echo", "script": "echo"}]})
        )
        report = json.loads(rig.run("load", "--plan", plan, "--json", tolerated=1))

    def memory(run: Report) -> float:
        return float(sum(process["peak_resident_bytes"] for process in run["processes"])) / 1e6

    timeline = report["timeline"]
    before, during, after = timeline[1], timeline[2 : 2 + length], timeline[3 + length]
    served = sum(sample["taps"] for sample in during) / sum(sample["seconds"] for sample in during)
    yield Result("Overload, taps served against capacity", served, "/s", capacity, at_least=0.8)
    yield Result("Overload, share refused", 100 * report["refused_taps"] / (2 * capacity * length), "%")
    yield Result("Overload, errors other than refusals", report["errors"] - report["refused_taps"], "", at_most=0)
    yield Result("Overload, tap p99 once refusing", during[-1]["tap_latency_us"]["p99"] / 1000, "ms", at_most=250)
    yield Result("Overload, memory against full load", memory(report), "MB", memory(full[-1]), at_most=1.2)
    p50_after, p50_before = (sample["tap_latency_us"]["p50"] for sample in (after, before))
    yield Result("A second after overload, p50 against before", p50_after, "µs", p50_before, at_most=1.5)


def soak(lab: Lab) -> Iterator[Result]:
    """Thirty minutes of the mix in soak.yaml."""
    seconds = 12 if lab.is_quick else 1800
    samples: dict[str, list[tuple[int, int]]] = {}
    with lab.rig() as rig:
        command = ["taprig", "load", "--plan", BENCHMARKS / "soak.yaml", "--seconds", seconds, "--json"]
        with rig.background(*command) as generator:
            pids = rig.pids()
            for _ in range(95):
                time.sleep(seconds / 100)
                if generator.poll() is not None:
                    raise BenchError(f"the generator ended early, with status {generator.returncode}")
                for name, pid in (pids | {"generator": generator.pid}).items():
                    samples.setdefault(name, []).append((pss_bytes(pid), len(list(Path(f"/proc/{pid}/fd").iterdir()))))
            report = json.loads(generator.communicate()[0])
    yield Result("Soak, taps", report["taps"], "")
    yield Result("Soak, errors", report["errors"], "", at_most=0)
    for cause, count in report["errors_by_cause"].items():
        yield Result(f"Soak, {cause}", count, "")
    # The first third is left for caches to fill.
    early, late = slice(33, 50), slice(78, 95)
    for name, series in samples.items():
        then, now = (median(memory for memory, _ in series[span]) / 1e6 for span in (early, late))
        yield Result(f"Soak, {name} memory at the end against the middle", now, "MB", then, at_most=1.05)
    then, now = (
        sum(median(count for _, count in series[span]) for series in samples.values()) for span in (early, late)
    )
    yield Result("Soak, descriptors at the end against the middle", now, "", then, at_most=1)
