"""Times Buckler beside its peers, and prints Markdown or JSON."""

import argparse
import json
import signal
import sys
from pathlib import Path

from peers import chart, report
from peers.contest import BenchError, Venue
from peers.jobs import JOBS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(JOBS)}")
    parser.add_argument("--build", type=Path, required=True, help="the folder that make built in")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="words in the titles of the cases to measure")
    parser.add_argument("--json", action="store_true", help="print every sample as JSON")
    parser.add_argument("--chart", type=Path, help="an SVG to draw, from all stored results")
    options = parser.parse_args()
    if unknown := [name for name in options.jobs if name not in JOBS]:
        parser.error(f"found the job {unknown[0]}, expected {', '.join(JOBS)}")
    if options.rounds < 1:
        parser.error(f"found {options.rounds} rounds, expected at least 1")

    # Waiting workers are stopped, and cannot end by themselves: unwinding ends them.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)

    venue = Venue(options.build.resolve(), options.rounds, options.only)
    results = options.build / "bench/results.json"
    markdown = sys.stderr if options.json else sys.stdout
    try:
        print(report.heading(venue), file=markdown, flush=True)
        for name in options.jobs or JOBS:
            table = JOBS[name](venue)
            if table.rows:
                print(report.markdown(table), file=markdown, flush=True)
            stored = report.store(results, venue, name, table)
    except BenchError as error:
        sys.exit(f"bench-peers: {error}")
    except KeyboardInterrupt:
        sys.exit("bench-peers: interrupted")
    if options.json:
        print(json.dumps({name: stored[name] for name in options.jobs or JOBS}, indent=1))
    if options.chart:
        options.chart.write_text(chart.draw(stored))
    print(f"Every sample is in {results}", file=sys.stderr)


if __name__ == "__main__":
    main()
