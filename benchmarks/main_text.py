"""How closely extracted text matches a page's true main text."""

import re
from collections import Counter
from collections.abc import Iterable
from statistics import fmean

SHINGLE_WORDS = 4


def shingle_f1(true_texts: Iterable[str], found_texts: Iterable[str]) -> float:
    """The measure of Zyte's article extraction benchmark.

    Precision and recall of 4-word shingles are each averaged over the pages where they are
    defined, so a long page weighs no more than a short one. F1 is taken of the two averages.
    """
    precisions, recalls = [], []
    for true_text, found_text in zip(true_texts, found_texts, strict=True):
        true, found = _shingles(true_text), _shingles(found_text)
        shared = (true & found).total()
        if found:
            precisions.append(shared / found.total())
        if true:
            recalls.append(shared / true.total())
    precision, recall = fmean(precisions or [0]), fmean(recalls or [0])
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    starts = range(max(1, len(words) - SHINGLE_WORDS + 1)) if words else ()
    return Counter(tuple(words[start : start + SHINGLE_WORDS]) for start in starts)
