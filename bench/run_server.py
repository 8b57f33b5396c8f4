"""Times `buckler serve` beside the C library and under load, and prints Markdown.

It fails if a reply is lost or is not the command's, if overload is not refused, or if memory grows.
"""

import argparse
import contextlib
import ctypes
import http.client
import itertools
import json
import random
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from peers.models import MLM, VICTIM
from peers.texts import PASSAGE, corpus
from served import Client, Server, reply_of, serve, wait_until

TASKS = ["predict", "detect"]
CLIENTS, QUEUE, OVERLOADING_CLIENTS = 64, 128, 400
SINGLES_IN_A_ROUND = 50
MOST_GROWTH = 1.05
LOST = 0  # as a status

SOURCE, SENTENCES = corpus()
serials = itertools.count()


def fresh_texts(count: int) -> list[str]:
    """Each starts with a new number, so that no cache holds it and no other has its reply."""
    pool = min(1000, len(SENTENCES))
    return [f"{n} {SENTENCES[n % pool]}" for n in itertools.islice(serials, count)]


def print_table(title: str, caption: str, heads: list[str], rows: list[list[object]]) -> None:
    cells = [heads, ["---"] * len(heads), *([str(cell) for cell in row] for row in rows)]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    print(f"\n## {title}\n\n{caption}\n", *lines, sep="\n", flush=True)


def percentiles(seconds: list[float]) -> list[object]:
    return [f"{1000 * np.percentile(seconds, p):.1f}" for p in (50, 99)]


@dataclass
class Exchange:
    task: str
    texts: list[str]
    reply: tuple[int, bytes]
    seconds: float


def exchange(client: Client, task: str, texts: list[str]) -> Exchange:
    body = json.dumps({"texts": texts}).encode()
    started = time.perf_counter()
    try:
        reply = client.submit(f"/v1/{task}", body).reply()
    except (OSError, http.client.HTTPException):
        client.close()
        reply = LOST, b""
    return Exchange(task, texts, reply, time.perf_counter() - started)


def time_http(client: Client, task: str, texts: list[str]) -> float:
    done = exchange(client, task, texts)
    if done.reply[0] != 200:
        sys.exit(f"bench-serve: /v1/{task} answered {done.reply}")
    return done.seconds


# ---- HTTP beside C ----


class Text(ctypes.Structure):
    _fields_ = [("data", ctypes.c_char_p), ("size", ctypes.c_size_t)]


class Library:
    """The default models, in this process. Only the call itself is timed."""

    def __init__(self, path: Path) -> None:
        self.c = ctypes.CDLL(str(path))
        self.victim, mlm, self.detector = (ctypes.c_void_p() for _ in range(3))
        self.call("victim_open", VICTIM.encode(), None, ctypes.byref(self.victim))
        self.call("mlm_open", MLM.encode(), None, ctypes.byref(mlm))
        self.call("detector_open", self.victim, mlm, None, ctypes.byref(self.detector))

    def call(self, name: str, *arguments: object) -> float:
        function, error = self.c[f"buckler_{name}"], ctypes.create_string_buffer(1024)
        started = time.perf_counter()
        if function(*arguments, error) != 0:
            sys.exit(f"bench-serve: {error.value.decode()}")
        return time.perf_counter() - started

    def time(self, task: str, texts: list[str]) -> float:
        given = (Text * len(texts))(*(Text(data, len(data)) for data in map(str.encode, texts)))
        count = ctypes.c_size_t(len(texts))
        room = [ctypes.create_string_buffer(256 * len(texts)) for _ in range(3)]  # ample
        if task == "predict":
            return self.call(task, self.victim, given, count, *room)
        seconds = self.call(task, self.detector, given, count, room[0])
        self.c.buckler_verdicts_release(room[0], count)
        return seconds


def race(library: Library, client: Client, task: str, count: int, rounds: int) -> list[object]:
    time.sleep(1.5)  # for the last lane to let its threads go
    seconds = np.empty((rounds, 2))
    for turn in range(rounds):
        texts = fresh_texts(count)
        for side in (turn % 2, 1 - turn % 2):
            time.sleep(0.05)  # for the other side's threads to stop spinning
            seconds[turn, side] = (
                time_http(client, task, texts) if side else library.time(task, texts)
            )
    low, median, high = np.percentile(seconds[:, 1] / seconds[:, 0] - 1, [25, 50, 75])
    medians = [f"{1000 * side:.2f}" for side in np.median(seconds, axis=0)]
    return [task, count, rounds, *medians, f"{median:+.1%} ({low:+.1%} to {high:+.1%})"]


def report_cost(server: Server, library: Library, many: int, rounds: int) -> None:
    rows = []
    for task in TASKS:
        library.time(task, fresh_texts(1))
        rows.append(race(library, server.client(), task, 1, SINGLES_IN_A_ROUND * rounds))
        rows.append(race(library, server.client(), task, many, rounds))
    print_table(
        "HTTP beside C",
        "Both get the same new texts, in turn. The cost is the median of the pairs' ratios, with "
        "their quartiles; the goal is under 5%.",
        ["Task", "Texts", "Pairs", "C, ms", "HTTP, ms", "Cost"],
        rows,
    )


# ---- Fairness ----


@contextlib.contextmanager
def kept_busy(server: Server, texts: Callable[[], list[str]]) -> Iterator[None]:
    client = server.client()
    client.connect()
    client.auto_open = 0
    line = client.sock

    def ask_until_cut_off() -> None:
        while exchange(client, "detect", texts()).reply[0] == 200:
            pass

    with ThreadPoolExecutor() as background:
        background.submit(ask_until_cut_off)
        try:
            yield
        finally:
            line.shutdown(socket.SHUT_RDWR)


def queued(server: Server) -> list[float]:
    return [n for name, n in server.metrics().items() if name.startswith("buckler_queued")]


def report_fairness(server: Server, many: int, rounds: int) -> None:
    count, rows = SINGLES_IN_A_ROUND * rounds, []
    neighbours: dict[str, contextlib.AbstractContextManager[None]] = {
        "Nothing": contextlib.nullcontext(),
        "A text past 512 tokens": kept_busy(server, lambda: [fresh_texts(1)[0] + 3 * PASSAGE]),
        f"A request of {many} texts": kept_busy(server, lambda: fresh_texts(many)),
    }
    for name, neighbour in neighbours.items():
        wait_until(lambda: not any(queued(server)))
        client = server.client()
        with neighbour:
            seconds = [time_http(client, "detect", [text]) for text in fresh_texts(count)]
        rows.append([name, *percentiles(seconds)])
    print_table(
        "Short texts beside long work",
        f"Detecting on {count} short texts, one by one, while another client keeps asking.",
        ["Beside", "p50, ms", "p99, ms"],
        rows,
    )


# ---- Load ----


def crowd(
    server: Server, clients: int, seconds: float
) -> tuple[list[Exchange], list[float], float]:
    """The exchanges, resident megabytes as time went by, and the longest that a queue grew."""
    end = time.monotonic() + seconds

    def keep_asking(seed: int) -> list[Exchange]:
        draw, done = random.Random(seed), []
        with contextlib.closing(server.client()) as client:
            while time.monotonic() < end:
                task = TASKS[seed % len(TASKS)]
                done.append(exchange(client, task, fresh_texts(draw.choice([1, 1, 1, 2, 4]))))
                if done[-1].reply[0] != 200:
                    time.sleep(1)
        return done

    memory, longest = [], 0.0
    with ThreadPoolExecutor(clients) as pool:
        each = pool.map(keep_asking, range(clients))
        while time.monotonic() < end:
            memory.append(server.metrics()["process_resident_memory_bytes"] / 1e6)
            longest = max(longest, *queued(server))
            time.sleep(0.25)
        return list(itertools.chain(*each)), memory, longest


def count_wrong(program: Path, task: str, answered: list[Exchange]) -> int:
    texts = "".join(json.dumps({"text": text}) + "\n" for e in answered for text in e.texts)
    command = [str(program), task, "--json", "--format", "jsonl"]
    lines = iter(subprocess.check_output(command, input=texts, text=True).split("\n"))
    return sum(e.reply != reply_of([next(lines) for _ in e.texts]) for e in answered)


def report_load(server: Server, program: Path, clients: int, seconds: float) -> bool:
    exchanges, memory, longest = crowd(server, clients, seconds)
    rows, faults, refusals = [], 0, 0
    for task in TASKS:
        own = [e for e in exchanges if e.task == task]
        answered = [e for e in own if e.reply[0] == 200]
        refused = sum(e.reply[0] == 429 for e in own)
        lost, wrong = len(own) - len(answered) - refused, count_wrong(program, task, answered)
        texts = sum(len(e.texts) for e in answered)
        latencies = percentiles([e.seconds for e in answered])
        rows.append([task, texts, len(answered), refused, lost, wrong, *latencies])
        faults, refusals = faults + lost + wrong, refusals + refused
    peaks = [quarter.max() for quarter in np.array_split(memory, 4)]
    print_table(
        f"{clients} clients for {seconds:g} s",
        "Half of them ask for each task, with 1 to 4 new texts at a time. Every reply is compared "
        f"with the command's. The longest queue held {longest:.0f} of {QUEUE} requests. Peak "
        f"resident MB in each quarter of the time: {', '.join(f'{peak:.0f}' for peak in peaks)}.",
        ["Task", "Texts", "Answered", "Refused", "Lost", "Wrong", "p50, ms", "p99, ms"],
        rows,
    )
    overloaded = clients > QUEUE
    flat = overloaded or peaks[-1] <= MOST_GROWTH * max(peaks[:2])
    return faults == 0 and flat and longest <= QUEUE and overloaded == (refusals > 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder that make built in")
    parser.add_argument("--seconds", type=int, default=300, help=f"of {CLIENTS} clients")
    parser.add_argument("--texts", type=int, default=1000, help="in a large request")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if min(options.seconds, options.texts, options.rounds) < 2:
        parser.error("expected at least 2 seconds, texts and rounds")

    program = options.build / "buckler"
    limits = ["--max-queue", QUEUE, "--max-texts", options.texts + 4, "--client-timeout", 3600]
    with serve(program, *limits) as server:
        print(f"# buckler serve\n\nThe default models, on loopback. Texts: {SOURCE}.")
        library = Library(options.build / "lib/libbuckler.so")
        report_cost(server, library, options.texts, options.rounds)
        report_fairness(server, options.texts, options.rounds)
        sound = report_load(server, program, CLIENTS, options.seconds)
        sound &= report_load(server, program, OVERLOADING_CLIENTS, min(options.seconds, 10))
    if not sound:
        sys.exit("bench-serve: a check failed: see the last two tables")


if __name__ == "__main__":
    main()
