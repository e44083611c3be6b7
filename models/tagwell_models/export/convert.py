"""The program that exports one base model: `python -m ...convert SOURCE HEAD FOLDER`."""

import gc
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import cast

import msgspec

from tagwell_core.memory import release_memory, trim_heap
from tagwell_models.export.base_models import identify
from tagwell_models.export.spec import INT8_GRAPH, SPEC, Head


def convert(name: str, head: Head, into: Path) -> None:
    """Export a model and check the result. What a step no longer needs is freed before the next."""
    from tagwell_models.export.source_model import load_source
    from tagwell_models.export.to_onnx import write_graphs
    from tagwell_models.export.verify import Verifier

    source = load_source(name, head)
    model = source.model
    verifier = Verifier(source)
    half_precision = verifier.survives_half_precision(model)
    spec = replace(source.spec, half_precision=half_precision, scales_per_token=True)
    replace(source, spec=spec).save(into)
    del source
    release_memory()

    write_graphs(model, verifier.samples.to_lists()[-1], into)
    del model
    trim_heap()

    verifier.check_float_graph(into)
    if not verifier.survives_int8(into):
        spec = replace(spec, int8=False)
        (into / INT8_GRAPH).unlink()
    (into / SPEC).write_bytes(msgspec.json.encode(replace(spec, identity=identify(into))))


def main(name: str, head: str, into: str) -> None:
    # Standard output carries only the cause of a failure.
    report = sys.stdout
    sys.stdout = sys.stderr
    # The collector would walk the objects of PyTorch and transformers many times as they load.
    gc.disable()
    try:
        convert(str(Path(name).expanduser()), cast(Head, head), Path(into))
    except Exception as error:
        print(str(error).partition("\n")[0] or repr(error), file=report)
        raise
    # Every file is closed, and taking those objects apart again would cost a second.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
