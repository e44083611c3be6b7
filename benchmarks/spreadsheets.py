"""Times `tagwell enrich --out` on a made-up registration export, beside the usual script.

The export has five rows for each distinct job title. Each side runs in a process of its own, from
its start to the written file. Tagwell's models are built beforehand, and the peer's downloaded.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.datasets import Row, load

HEADER = ["Confirmation Number", "First Name", "Last Name", "Email Address", "Title"]
HEADER += ["Company Name", "Work Country", "Registration Type", "Registration Date"]
TYPES = ["Visitor", "Exhibitor", "Speaker", "Press", "VIP Pass", "Student", "Sponsor staff"]
COUNTRY_SPELLINGS = 300


def write_export(path: Path, data: Path, rows: int, distinct_titles: int) -> None:
    """Write an export in which each of the titles occurs at least once."""
    generator = random.Random(0)
    pool = {row["text"] for name in ("titles", "vacancies") for row in load(data, f"{name}/train")}
    titles = generator.sample(sorted(pool), distinct_titles)
    titles += generator.choices(titles, k=rows - distinct_titles)
    generator.shuffle(titles)
    companies = [row["name"] for row in load(data, "companies/train")][: distinct_titles // 5]
    countries = generator.sample(load(data, "countries/train"), COUNTRY_SPELLINGS)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(HEADER)
        for number, title in enumerate(titles):
            company = generator.choice(companies)
            work_domain = "".join(filter(str.isalnum, company.lower())) + ".example"
            email = f"person{number}@{generator.choice([work_domain, 'gmail.com'])}"
            person = [f"R{number}", f"First{number}", f"Last{number}", email, title, company]
            country = generator.choice(countries)["text"]
            writer.writerow([*person, country, generator.choice(TYPES), "04/05/2026 10:15"])


def measure(side: str, home: Path, *arguments: object) -> Row:
    """Run a Python module, and return its wall time, CPU time and peak memory."""
    command = [sys.executable, "-m", *map(str, arguments)]
    began = time.monotonic()
    # On a busy machine, PyTorch's threads would spin while they wait, and inflate the peer's time.
    variables = {**os.environ, "TAGWELL_HOME": str(home), "OMP_WAIT_POLICY": "PASSIVE"}
    with subprocess.Popen(command, env=variables) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    return {
        "side": side,
        "seconds": round(time.monotonic() - began, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_gb": round(usage.ru_maxrss / 2**20, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--format", choices=["csv", "xlsx", "parquet"], default="csv")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        home = folder / "home"
        export = folder / "export.csv"
        out = folder / f"out.{options.format}"
        enrich = ["tagwell", "enrich", "registrations", export, "--out", out]
        peer = ["benchmarks.spreadsheets_peer", export, out, home / "taxonomies"]
        titles = options.rows // 5

        write_export(export, options.data, rows=10, distinct_titles=5)
        measure("build", home, *enrich)
        for side, rows, command in (
            ("tagwell", options.rows, enrich),
            ("peer", options.rows, peer),
            ("tagwell", options.rows * 10, enrich),
        ):
            write_export(export, options.data, rows, titles)
            figures = measure(side, home, *command) | {"rows": rows, "titles": titles}
            print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
