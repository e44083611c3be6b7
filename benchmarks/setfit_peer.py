"""Trains SetFit on a file of labelled rows, and prints its accuracy on another, as JSON.

    python -m benchmarks.setfit_peer TRAIN TEST [--iterations N]

It uses Tagwell's default encoder. SetFit's default head underfits with many labels, so the
accuracy is also given for a head with less regularisation and balanced classes, both before and
after the encoder is fine-tuned.

It needs `pip install setfit`, which upgrades huggingface-hub beyond constraints.txt.
"""

import argparse
import json
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from tagwell_models.settings import ModelSettings

ITERATIONS = 20
"""The pairs of each kind for each text, as in SetFit's paper."""


def columns(path: Path) -> dict[str, list[str]]:
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    return {name: [row[name] for row in rows] for name in ("text", "label")}


def accuracies(train_file: Path, test_file: Path, iterations: int) -> dict[str, float]:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments
    from sklearn.linear_model import LogisticRegression

    train = columns(train_file)
    test = columns(test_file)
    model = SetFitModel.from_pretrained(ModelSettings().encoder)

    def score_tuned_head(test_embeddings: object) -> float:
        head = LogisticRegression(C=100, class_weight="balanced", max_iter=1000)
        head.fit(model.encode(train["text"]), train["label"])
        return round(head.score(test_embeddings, test["label"]), 4)

    frozen = score_tuned_head(model.encode(test["text"]))
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            output_dir=folder,
            num_iterations=iterations,
            # A shorter run takes larger steps, so that it goes as far as the paper's.
            body_learning_rate=2e-5 * max(1, ITERATIONS / iterations),
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        Trainer(model=model, args=arguments, train_dataset=Dataset.from_dict(train)).train()
    embeddings = model.encode(test["text"])
    return {
        "accuracy": round(model.model_head.score(embeddings, test["label"]), 4),
        "accuracy_with_tuned_head": score_tuned_head(embeddings),
        "accuracy_with_tuned_head_on_frozen_encoder": frozen,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--iterations", type=int, default=ITERATIONS)
    options = parser.parse_args()
    with redirect_stdout(sys.stderr):
        found = accuracies(options.train, options.test, options.iterations)
    print(json.dumps(found))


if __name__ == "__main__":
    main()
