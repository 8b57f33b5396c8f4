"""Times Buckler beside its peers, prints Markdown, and writes every sample as JSON."""

import argparse
import signal
import sys
from pathlib import Path

from peers import report
from peers.contest import BenchError, Venue
from peers.jobs import JOBS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(JOBS)}")
    parser.add_argument("--build", type=Path, required=True, help="the folder that make built in")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="words in the names of the rows to measure")
    options = parser.parse_args()
    if unknown := [name for name in options.jobs if name not in JOBS]:
        parser.error(f"found the job {unknown[0]}, expected {', '.join(JOBS)}")
    if options.rounds < 1:
        parser.error(f"found {options.rounds} rounds, expected at least 1")

    # Waiting workers are stopped, and cannot end by themselves: unwinding ends them.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)

    venue = Venue(options.build.resolve(), options.rounds, options.only)
    results = options.build / "bench/peers.json"
    tables = []
    try:
        print(report.heading(venue), flush=True)
        for name in options.jobs or JOBS:
            tables.append(JOBS[name](venue))
            if tables[-1].rows:
                print(report.markdown(tables[-1]), flush=True)
            results.write_text(report.as_json(venue, tables))
    except BenchError as error:
        sys.exit(f"bench-peers: {error}")
    except KeyboardInterrupt:
        sys.exit("bench-peers: interrupted")
    print(f"Every sample is in {results}", file=sys.stderr)


if __name__ == "__main__":
    main()
