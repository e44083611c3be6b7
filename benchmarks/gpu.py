"""Tagwell on a GPU, beside the usual libraries in half precision on the same GPU, in wall time.

encoding    pages and short values, against sentence-transformers at its best batch size.
            It needs only PyTorch, transformers and sentence-transformers, and no network.
server      text to topics and entities through the model server, against sentence-transformers
            and the NER pipeline of transformers. It needs Tagwell's own dependencies.
agreement   how far the GPU's labels and entities are the CPU's. It needs those too.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import random
import re
import socket
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import transformers
import yaml
from sentence_transformers import SentenceTransformer

from benchmarks.datasets import Row, load
from tagwell_models.backends.batching import Batcher
from tagwell_models.backends.network import Network
from tagwell_models.backends.torch_backend import TorchBackend
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.export.source_model import load_source

TAXONOMIES = Path(__file__).parents[1] / "tagwell/starter/taxonomies"
MAX_TOKENS = 4096
ROUNDS = 3
BATCH_SIZES = (128, 256, 512, 1024, 2048, 4096)
NER_BATCH_SIZES = (64, 128, 256)
WARM_UPS = 3
PAGES_PER_REQUEST = 32
REQUESTS_IN_FLIGHT = 4
SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s+[A-Z\"“])|$)", re.MULTILINE)
MINILM = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.device = options.device
        self.dtype = torch.float16 if self.device == "cuda" else torch.float32
        self.topics = yaml.safe_load((TAXONOMIES / "topics.yaml").read_text())
        pages, values = real_texts(options.data) if options.data else made_up_texts(self.topics)
        self.pages = pages[: options.limit]
        self.values = values[: 20 * (options.limit or 1000)]
        self.encoder = options.encoder or str(self._random_encoder())

    def _random_encoder(self) -> Path:
        """Save a model of MiniLM's shape, whose vocabulary is learnt from the texts."""
        folder = self.folder / "random"
        texts = [*self.pages, *self.values]
        tokenizer = transformers.BertTokenizer().train_new_from_iterator(texts, 30_522)
        tokenizer.model_max_length = 256
        tokenizer.save_pretrained(folder)
        transformers.BertModel(transformers.BertConfig(**MINILM)).save_pretrained(folder)
        return folder

    @cached_property
    def peer(self) -> SentenceTransformer:
        return SentenceTransformer(self.encoder, device=self.device).to(self.dtype)

    def peer_encode(self, texts: Sequence[str], batch_size: int) -> np.ndarray:
        # A tensor comes back in one copy, which is faster than an array for each batch.
        options = {"normalize_embeddings": True, "convert_to_tensor": True}
        return self.peer.encode(texts, batch_size=batch_size, **options).float().cpu().numpy()

    def peer_windows(self, pages: Sequence[str]) -> list[list[str]]:
        """Cut pages into the longest windows that the model takes, of the tokens Tagwell reads."""
        size = self.peer.max_seq_length - 2
        options = {"add_special_tokens": False, "return_offsets_mapping": True, "verbose": False}
        offsets = self.peer.tokenizer(list(pages), **options)["offset_mapping"]
        windows = []
        for page, spans in zip(pages, offsets, strict=True):
            pieces = [spans[i : i + size] for i in range(0, len(spans[:MAX_TOKENS]), size)]
            windows.append([page[piece[0][0] : piece[-1][1]] for piece in pieces])
        return windows

    @cached_property
    def registry(self):
        from tagwell.config.starter_examples import examples_for
        from tagwell.readers.taxonomies import read_taxonomy
        from tagwell_models.classifiers.zero_shot.build import ensure_task_model
        from tagwell_models.entities.build import ensure_entity_model
        from tagwell_models.registry import Registry
        from tagwell_models.tasks import Task

        registry = Registry(self.folder / "registry")
        settings = self.settings(self.device)
        for name in ("topics", "job_title"):
            taxonomy = read_taxonomy(TAXONOMIES / f"{name}.yaml")
            task = Task("", multi_label=name == "topics")
            examples = examples_for(taxonomy, TAXONOMIES.parent)
            ensure_task_model(registry, name, task, taxonomy, settings, examples)
        ensure_entity_model(registry, "entities", [], settings)
        return registry

    def settings(self, device: str):
        from tagwell_models.settings import ModelSettings

        return ModelSettings(
            encoder=self.encoder, multilingual_encoder=None, ner=self.options.ner, device=device
        )


def encoding(bench: Bench) -> Iterator[Row]:
    source = load_source(bench.encoder, "encoder")
    spec = replace(source.spec, half_precision=True)
    folder = bench.folder / "encoder"
    folder.mkdir()
    replace(source, spec=spec).save(folder)
    batcher = Batcher(TorchBackend(folder, spec, bench.device), spec.max_length)
    encoder = TextEncoder(folder, Network(folder, spec, batcher), MAX_TOKENS)

    # The peer is given its windows already cut, and is not timed for that.
    windows = [window for page in bench.peer_windows(bench.pages) for window in page]
    for work, texts, inputs in (
        ("pages", bench.pages, windows),
        ("short values", bench.values, bench.values),
    ):
        size = best_batch_size(partial(bench.peer_encode, inputs), BATCH_SIZES)
        ours = partial(encoder.embed, texts)
        theirs = partial(bench.peer_encode, inputs, size)
        cosines = (encoder.embed(inputs[:500]) * bench.peer_encode(inputs[:500], size)).sum(axis=1)
        yield {
            "of": work,
            **compare(ours, theirs, len(texts)),
            "peer_batch_size": size,
            "median_cosine_to_peer": round(float(np.median(cosines)), 5),
        }


def server(bench: Bench) -> Iterator[Row]:
    pages = bench.pages[:400]
    labels = bench.peer_encode([f"{x['name']}: {x['description']}" for x in bench.topics], 256)
    ner = transformers.pipeline(
        "token-classification",
        bench.options.ner,
        aggregation_strategy="first",
        device=bench.device,
        dtype=bench.dtype,
    )

    def peer(texts: Sequence[str], batch_size: int) -> None:
        windows = bench.peer_windows(texts)
        vectors = bench.peer_encode([window for page in windows for window in page], 256)
        for page in np.split(vectors, np.cumsum(list(map(len, windows)))[:-1]):
            (labels @ page.mean(axis=0)).argmax()
        sentences = [x for page in windows for x in SENTENCE.findall(" ".join(page))]
        ner(sorted(sentences, key=len), batch_size=batch_size)

    size = best_batch_size(partial(peer, pages[:40]), NER_BATCH_SIZES)
    with running_server(bench) as url:
        figures = compare(
            lambda: asyncio.run(tag_pages(url, pages)), partial(peer, pages, size), len(pages)
        )
        yield {"of": "text to topics and entities", **figures, "peer_batch_size": size}
        for work, backlog in (("idle", []), ("under a backlog of pages", bench.pages)):
            waits = asyncio.run(time_form_values(url, bench.values[:200], backlog))
            median, slow = np.percentile(1000 * np.array(waits), [50, 99]).round(1).tolist()
            yield {"of": f"one form value, {work}", "median_ms": median, "p99_ms": slow}


def agreement(bench: Bench) -> Iterator[Row]:
    from tagwell_models.predictors import load_predictor

    pages = bench.pages[:500]
    for name, texts in (("topics", pages), ("job_title", bench.values[:3000]), ("entities", pages)):
        answers = []
        for device in (bench.device, "cpu"):
            model = load_predictor(
                bench.registry, bench.registry.live(name), bench.settings(device)
            )
            answers.append(model.predict(texts))
            if name != "entities" and len(answers) == 1:
                alone = [model.predict([text])[0] for text in texts[:300]]
                yield {
                    "of": f"{name}, alone to batched",
                    **confidence_gaps(alone, answers[0][:300]),
                }
        if name == "entities":
            gpu, cpu = ({(n, e.id) for n, x in enumerate(y) for e in x.entities} for y in answers)
            extra = {}
        else:
            gpu, cpu = ({(n, e.id) for n, x in enumerate(y) for e in x.tag.labels} for y in answers)
            extra = confidence_gaps(*answers)
        f1 = 2 * len(gpu & cpu) / (len(gpu) + len(cpu))
        yield {"of": name, "answers": len(cpu), "f1_gpu_to_cpu": round(f1, 4), **extra}


def confidence_gaps(ours: Sequence, theirs: Sequence) -> Row:
    gaps = []
    for one, other in zip(ours, theirs, strict=True):
        confidences = {x.id: x.confidence for x in other.candidates}
        gaps += [abs(x.confidence - confidences.get(x.id, 0)) for x in one.candidates[:1]]
    median, large = np.percentile(gaps, [50, 99]).round(4).tolist()
    return {"median_confidence_gap": median, "p99_confidence_gap": large}


async def tag_pages(url: str, pages: Sequence[str]) -> None:
    from tagwell_models.results import Failure
    from tagwell_models.serving.http_client import RemoteModels

    async with RemoteModels(url) as models:

        async def send(name: str, starts: Iterator[int]) -> None:
            for start in starts:
                texts = pages[start : start + PAGES_PER_REQUEST]
                results = await models.infer(await models.live(name), texts)
                assert not any(isinstance(result, Failure) for result in results)

        work = {x: iter(range(0, len(pages), PAGES_PER_REQUEST)) for x in ("topics", "entities")}
        await asyncio.gather(*(send(*x) for x in work.items() for _ in range(REQUESTS_IN_FLIGHT)))


async def time_form_values(url: str, values: Sequence[str], backlog: Sequence[str]) -> list[float]:
    from tagwell_models.serving.http_client import RemoteModels

    pages = asyncio.create_task(tag_pages(url, backlog))
    waits = []
    async with RemoteModels(url) as models:
        card = await models.live("job_title")
        for value in values:
            began = time.perf_counter()
            await models.infer(card, [value])
            waits.append(time.perf_counter() - began)
            if backlog and pages.done():
                break
    await pages
    return waits


@contextmanager
def running_server(bench: Bench) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = bench.registry, bench.settings(bench.device), listener
        process = multiprocessing.get_context("spawn").Process(target=serve, args=arguments)
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.kill()
            process.join()


def serve(registry, settings, listener: socket.socket) -> None:
    from aiohttp import web

    from tagwell_models.serving.server import create_app

    web.run_app(create_app(registry, settings, registry.names()), sock=listener, print=None)


def compare(ours: Callable[[], object], theirs: Callable[[], object], items: int) -> Row:
    """Warm Tagwell up, then let both sides take turns. Each returns with its results in hand."""
    for _ in range(WARM_UPS):
        ours()
    rounds = [(seconds(ours), seconds(theirs)) for _ in range(ROUNDS)]
    ratios = sorted(peer / own for own, peer in rounds)
    return {
        "items": items,
        "tagwell_a_second": round(items / statistics.median(own for own, _ in rounds)),
        "peer_a_second": round(items / statistics.median(peer for _, peer in rounds)),
        "ratio": round(statistics.median(ratios), 2),
        "range": [round(ratios[0], 2), round(ratios[-1], 2)],
    }


def best_batch_size(run: Callable[[int], object], sizes: Sequence[int]) -> int:
    """Time each size twice, since the GPU prepares for its shapes in the first run."""
    return min(sizes, key=lambda size: min(seconds(partial(run, size)) for _ in range(2)))


def seconds(run: Callable[[], object]) -> float:
    began = time.perf_counter()
    run()
    return time.perf_counter() - began


def real_texts(data: Path) -> tuple[list[str], list[str]]:
    pages = [f"{row['title']}\n{row['text']}" for row in load(data, "bbc/train")]
    values = [row["text"] for row in load(data, "titles/train")]
    random.Random(0).shuffle(pages)
    random.Random(0).shuffle(values)
    return pages, values


def made_up_texts(topics: Sequence[Row]) -> tuple[list[str], list[str]]:
    """Shuffle the starter topics' descriptions into pages, and their aliases into values."""
    rng = random.Random(0)
    sentences = [topic["description"] for topic in topics]
    aliases = [alias for topic in topics for alias in topic.get("aliases", ())]
    pages = [" ".join(rng.sample(sentences, rng.randint(8, 40))) for _ in range(1500)]
    values = [" ".join(rng.sample(aliases, rng.randint(1, 3))) for _ in range(30_000)]
    return pages, values


def main() -> None:
    # The NER pipeline would turn this off for the whole process, and slow both sides down.
    os.environ["TOKENIZERS_PARALLELISM"] = "true"
    measures = {measure.__name__: measure for measure in (encoding, server, agreement)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--measures", nargs="+", choices=measures, default=["encoding"])
    parser.add_argument("--data", type=Path, help="the folder of data sets; else texts are made up")
    parser.add_argument("--encoder", help="a name or a folder; else MiniLM's shape, at random")
    parser.add_argument("--ner", default="dslim/distilbert-NER", help="a name or a folder")
    parser.add_argument("--limit", type=int, help="the most pages, for a quick run")
    parser.add_argument("--device", default="cuda", help="cpu only checks that the script runs")
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU.")
    print(torch.cuda.get_device_name() if options.device == "cuda" else "CPU", torch.__version__)
    with TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        for name in options.measures:
            for line in measures[name](bench):
                print(json.dumps({"measure": name, **line}), flush=True)


if __name__ == "__main__":
    main()
