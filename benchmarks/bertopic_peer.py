"""BERTopic with its defaults, on a file of JSON Lines. Prints each row's topic, as a JSON list.

It would read only a text's first 256 tokens, so it is given the mean of all the windows.
"""

import json
import sys
from pathlib import Path

import numpy as np
from bertopic import BERTopic
from sentence_transformers import SentenceTransformer

from tagwell_models.settings import ModelSettings


def main() -> None:
    rows = map(json.loads, Path(sys.argv[1]).read_text().splitlines())
    texts = [f"{row.get('title', '')}\n{row['text']}".strip() for row in rows]
    settings = ModelSettings()
    encoder = SentenceTransformer(settings.encoder)
    windows, counts = [], []
    for tokens in encoder.tokenizer(texts, add_special_tokens=False)["input_ids"]:
        tokens = tokens[: settings.max_tokens]
        counts.append(max(1, -(-len(tokens) // (encoder.max_seq_length - 2))))
        windows += map(encoder.tokenizer.decode, np.array_split(tokens, counts[-1]))
    parts = np.split(encoder.encode(windows), np.cumsum(counts)[:-1])
    vectors = np.stack([part.mean(axis=0) for part in parts])
    topics, _ = BERTopic(embedding_model=encoder).fit_transform(texts, vectors)
    print(json.dumps(["" if topic < 0 else str(topic) for topic in topics]))


if __name__ == "__main__":
    main()
