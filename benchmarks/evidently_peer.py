"""Evidently's data drift preset with its defaults, on the label, confidence and length of pages."""

import os

from tagwell_streams.messages import Observation

os.environ["DO_NOT_TRACK"] = "1"


def flags(before: list[Observation], now: list[Observation]) -> bool:
    """Whether it calls the data set drifted, which takes half of the columns."""
    import pandas as pd
    from evidently import Report
    from evidently.presets import DataDriftPreset

    old, new = (
        pd.DataFrame(
            [(next(iter(x.labels), "none"), x.confidence, x.length) for x in seen],
            columns=["label", "confidence", "length"],
        )
        for seen in (before, now)
    )
    found = Report([DataDriftPreset()]).run(current_data=new, reference_data=old)
    return found.dict()["metrics"][0]["value"]["share"] >= 0.5
