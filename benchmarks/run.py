"""Time greenkern against its peers: `python benchmarks/run.py [PATTERN ...] [--quick] [--list]`.

Each contender runs in a process of its own, warmed up on a toy problem. They take turns, and the least time
counts. Memory is the process's peak, less what it held before the first run. The exit status is 1 if a run
fails or greenkern's answer is off; a missed speed target is only marked.
"""

import argparse
import json
import math
import multiprocessing
import resource
import sys
import time
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import psutil
from workloads import OURS, ROWS


def serve(pipe, name, contender, n):
    """A worker: on each request, run the contender and send back its time, memory and answer."""
    row = ROWS[name]
    prepare = row.contenders[contender]
    prepare(row.data(row.toy))()
    run = prepare(row.data(n))
    before = psutil.Process().memory_info().rss
    pipe.send("ready")
    while pipe.recv():
        times = []
        while sum(times) < 0.2:
            start = time.perf_counter()
            answer = run()
            times.append(time.perf_counter() - start)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        pipe.send((min(times), max(peak - before, 0) / 2**20, np.ravel(answer)))


def race(name, n, repeats, limit):
    """Each contender's result. One that is stopped at the limit has that time and no answer."""
    # A spawned child would inherit this process's peak memory as its own.
    context, workers, results = multiprocessing.get_context("forkserver"), {}, {}
    try:
        for contender in ROWS[name].contenders:
            pipe, end = context.Pipe()
            workers[contender] = pipe, context.Process(target=serve, args=(end, name, contender, n))
            workers[contender][1].start()
            end.close()
            pipe.recv()
            results[contender] = {"seconds": math.inf, "megabytes": None, "answer": None}
        for turn in range(repeats):
            for contender, (pipe, process) in workers.items():
                result = results[contender]
                if turn and result["seconds"] > limit / 6:
                    continue
                time.sleep(0.2)  # the last contender's threads go to sleep
                pipe.send(True)
                if pipe.poll(limit):
                    seconds, megabytes, answer = pipe.recv()
                    result.update(seconds=min(seconds, result["seconds"]), megabytes=megabytes, answer=answer)
                else:
                    process.kill()
                    result["seconds"] = min(limit, result["seconds"])
    finally:
        for _, process in workers.values():
            process.kill()
            process.join()
    return results


def judge(name, n, results):
    """Distances from the row's reference if it has one, and else from greenkern; and the speed ratio."""
    row, answers = ROWS[name], {contender: result.pop("answer") for contender, result in results.items()}
    standard = answers[OURS] if row.reference is None else np.ravel(row.reference(row.data(n)))
    for contender, answer in answers.items():
        known = answer is not None and standard is not None and answer is not standard
        results[contender]["distance"] = float(np.max(np.abs(answer - standard))) if known else None
        results[contender]["stopped"] = answer is None
    peers = [result for contender, result in results.items() if contender != OURS]
    judged = [results[OURS]] if row.reference else peers
    distances = [result["distance"] for result in judged if result["distance"] is not None]
    agrees = (
        False if answers[OURS] is None else bool(np.max(distances) <= row.tolerance) if distances else None
    )
    ratio = min(peer["seconds"] for peer in peers) / results[OURS]["seconds"] if peers else None
    return {"name": name, "n": n, "ratio": ratio, "target": row.target, "agrees": agrees, "results": results}


def show(record):
    verdict = {True: "answers agree", False: "WRONG OR STOPPED", None: "not compared"}[record["agrees"]]
    if record["ratio"] is not None:
        short = "" if record["ratio"] >= record["target"] else ", SHORT"
        verdict = f"{record['ratio']:.3g}x (target {record['target']:g}x{short}), {verdict}"
    print(f"{record['name']}, n = {record['n']:,}: {verdict}")
    for contender, result in record["results"].items():
        memory = "stopped" if result["stopped"] else f"{result['megabytes']:,.0f} MB"
        distance = "" if result["distance"] is None else f"off by {result['distance']:.1e}"
        print(f"    {contender:<22}{result['seconds']:>10.4g} s{memory:>12}   {distance}", flush=True)


def plot(records, path):
    """Time against n, for the rows named scaling/METHOD/N."""
    from matplotlib.figure import Figure

    figure, curves = Figure(figsize=(6, 4), layout="constrained"), {}
    for record in records:
        if record["name"].startswith("scaling/"):
            point = record["n"], record["results"][OURS]["seconds"]
            curves.setdefault(record["name"].split("/")[1], []).append(point)
    axes = figure.add_subplot(xlabel="points", ylabel="seconds")
    for label, points in curves.items():
        axes.loglog(*zip(*points, strict=True), "o-", label=label)
    axes.legend()
    figure.savefig(path, dpi=150)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "patterns", nargs="*", help="row names, their beginnings, or patterns such as 'sv?/*'"
    )
    parser.add_argument("--list", action="store_true", help="print the names of the rows")
    parser.add_argument(
        "--quick", action="store_true", help="toy sizes, once: it shows only that the rows run"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--limit", type=float, default=180, help="seconds after which a run is stopped")
    parser.add_argument("--json", type=Path, help="write the results here")
    parser.add_argument("--plot", type=Path, help="draw the scaling rows here")
    args = parser.parse_args()
    patterns = [p if p in ROWS else p + "*" for p in args.patterns or [""]]
    names = [name for name in ROWS if any(fnmatch(name, pattern) for pattern in patterns)]
    if not names:
        parser.error("no row has such a name; see --list")
    if args.list:
        print("\n".join(names))
        return 0
    records, crashed = [], False
    for name in names:
        n = ROWS[name].toy if args.quick else ROWS[name].n
        try:
            records.append(judge(name, n, race(name, n, 1 if args.quick else args.repeats, args.limit)))
        except EOFError:  # the worker has printed its traceback
            print(f"{name}: FAILED", flush=True)
            crashed = True
            continue
        show(records[-1])
        if args.json:
            args.json.write_text(json.dumps(records, indent=1))
    if args.plot:
        plot(records, args.plot)
    return int(crashed or any(record["agrees"] is False for record in records))


if __name__ == "__main__":
    sys.exit(main())
