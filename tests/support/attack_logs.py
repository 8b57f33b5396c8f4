"""Attack logs for tests to make up."""

import csv

COLUMNS = ["original_text", "perturbed_text", "ground_truth_output", "result_type"]


def write_log(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *rows])
    return path
