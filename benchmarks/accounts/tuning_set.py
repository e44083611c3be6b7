"""Reads the matcher's tuning set into rows of the shape that the `accounts` data set has."""

from pathlib import Path

from benchmarks.datasets import Row


def load_tuning_set() -> tuple[list[Row], list[Row]]:
    """Return the companies and the registrants."""
    companies = []
    registrants = []
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        cells = [cell.strip() for cell in line.removeprefix(">").split("|")]
        if line.startswith(">"):
            company, domain, right = cells
            email = f"someone@{domain}" if domain else None
            registrants.append({"company": company, "email": email, "accounts": right.split()})
        elif line and not line.startswith("#"):
            fields = ("id", "name", "domain", "aliases", "parent_id")
            companies.append(dict(zip(fields, cells, strict=False)))
    return companies, registrants
