"""Tags an export with pandas and sentence-transformers: each distinct value's nearest label."""

import sys
from pathlib import Path

import pandas as pd
import yaml
from sentence_transformers import SentenceTransformer

from tagwell_models.settings import ModelSettings

TASKS_BY_COLUMN = {
    "Title": ["job_title", "seniority"],
    "Work Country": ["country"],
    "Registration Type": ["attendee_type"],
}
WRITERS = {".csv": "to_csv", ".xlsx": "to_excel", ".parquet": "to_parquet"}


def main(export: Path, out: Path, taxonomies: Path) -> None:
    model = SentenceTransformer(ModelSettings().encoder, device="cpu")
    frame = pd.read_csv(export, dtype=str, keep_default_na=False)
    for column, tasks in TASKS_BY_COLUMN.items():
        codes, values = pd.factorize(frame[column])
        vectors = model.encode(list(values), batch_size=64, normalize_embeddings=True)
        for task in tasks:
            text = (taxonomies / f"{task}.yaml").read_text()
            labels = pd.DataFrame(yaml.load(text, yaml.CBaseLoader))
            scores = vectors @ model.encode(list(labels["name"]), normalize_embeddings=True).T
            nearest = scores.argmax(axis=1)[codes]
            frame[task] = labels["name"].to_numpy()[nearest]
            frame[f"{task}_id"] = labels["id"].to_numpy()[nearest]
            frame[f"{task}_score"] = scores.max(axis=1)[codes]
    getattr(frame, WRITERS[out.suffix])(out, index=False)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
