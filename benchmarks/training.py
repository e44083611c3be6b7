"""Trains with `tagwell train`, and scores what `tagwell predict` then says on the test split.

    python -m benchmarks.training --data FOLDER titles companies banking77 reuters
    python -m benchmarks.training --data FOLDER titles --subset 1500 --methods fast lora t5

Prints a line of JSON for each data set and method.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec
import yaml

from benchmarks.datasets import Row, as_lines, load
from benchmarks.processes import Run, tagwell
from tagwell.readers.taxonomies import read_taxonomy
from tagwell_models.results import Prediction
from tagwell_trainers.data.examples import Example
from tagwell_trainers.evaluation.metrics import Evaluation

SETS = ["titles", "companies", "banking77", "reuters", "vacancies"]
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    **{method: (method, {}) for method in ("auto", "fast", "encoder", "lora", "qlora", "t5")},
    "lora-masked": ("lora", {"decoder": {"unmasked": False}}),
    "t5-prompt": ("t5", {"t5": {"prompt_alone": 1}}),
    "t5-model": ("t5", {"t5": {"prompt_tokens": 0}}),
}
SUBSET_LABELS = 20
SUBSET_TEST_ROWS = 300


def subset(train: list[Row], test: list[Row], size: int) -> tuple[list[Row], list[Row]]:
    """Rows of the commonest labels, so that a slow method has a few of each to learn from."""
    counts = Counter(row["label"] for row in train if row["label"])
    common = {label for label, _ in counts.most_common(SUBSET_LABELS)}

    def sample(rows: list[Row], count: int) -> list[Row]:
        rows = [row for row in rows if row["label"] in common]
        return random.Random(0).sample(rows, min(count, len(rows)))

    return sample(train, size), sample(test, SUBSET_TEST_ROWS)


def measure(options: argparse.Namespace, name: str, variant: str, home: Path) -> Row:
    multi_label, (method, settings) = name == "reuters", VARIANTS[variant]
    taxonomy = options.data / name / "taxonomy.json"
    train = load(options.data, f"{name}/train")
    test = [row for row in load(options.data, f"{name}/test") if multi_label or row["label"]]
    if options.subset:
        train, test = subset(train, test, options.subset)
        # Or every other label's name and description would be an example too.
        whole, used = read_taxonomy(taxonomy), {row["label"] for row in train + test}
        used |= {above.id for label in used for above in whole.ancestors(label)}
        taxonomy = home / "subset.json"
        taxonomy.write_bytes(msgspec.json.encode([x for x in whole if x.id in used]))
    for section, values in yaml.safe_load(options.training).items():
        merged = values | settings.get(section, {}) if isinstance(values, dict) else values
        settings = {**settings, section: merged}
    models = {"max_tokens": options.max_tokens} if options.max_tokens else None
    (home / "tagwell.yaml").write_text(yaml.safe_dump({"training": settings, "models": models}))
    (home / "train.jsonl").write_text(as_lines(train))
    (home / "test.jsonl").write_text(as_lines(test))

    flags = ["--taxonomy", taxonomy, "--method", method, *["--multi-label"] * multi_label]
    flags += ["--template", options.template] if options.template else []
    trained = tagwell(home, "train", name, home / "train.jsonl", *flags)
    served = tagwell(home, "predict", name, home / "test.jsonl")

    truths = (Example("", tuple(x["labels"] if multi_label else [x["label"]])) for x in test)
    found = (
        msgspec.convert({"tag": x, "candidates": x["candidates"]}, Prediction) for x in served.lines
    )
    pairs = list(zip(truths, found, strict=True))
    return {
        "data": name,
        "method": variant,
        "parts": trained.lines[0]["parts"],
        **Evaluation(pairs, read_taxonomy(taxonomy), multi_label).scores(),
        "train_minutes": round(trained.seconds / 60, 1),
        "train_cpu_minutes": round(trained.cpu_seconds / 60, 1),
        "train_gb": round(trained.peak_gb, 1),
        "served_a_cpu_second": speed(served),
    }


def speed(served: Run) -> float | None:
    """`predict` prints a batch at a time. The first is left out, since it waits for the model."""
    from tagwell.services.predict import BATCH_ROWS

    times = served.line_times[BATCH_ROWS - 1 :]
    return round((len(times) - 1) / (times[-1] - times[0]), 1) if times[1:] else None


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sets", nargs="+", choices=SETS)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--methods", nargs="+", choices=VARIANTS, default=["auto"])
    parser.add_argument("--subset", type=int, help=f"rows, of the {SUBSET_LABELS} commonest labels")
    parser.add_argument("--training", default="{}", help="the `training` settings, as YAML")
    parser.add_argument("--max-tokens", type=int, help="how much of a text is read")
    parser.add_argument("--template", help="the fields to read")
    options = parser.parse_args()
    for name in options.sets:
        for variant in options.methods:
            with tempfile.TemporaryDirectory() as home:
                print(json.dumps(measure(options, name, variant, Path(home))), flush=True)


if __name__ == "__main__":
    main()
