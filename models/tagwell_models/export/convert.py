"""The program that exports one base model: `python -m ...convert SOURCE HEAD FOLDER`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import cast

import msgspec

from tagwell_models.export.base_models import identify
from tagwell_models.export.source_model import load_source
from tagwell_models.export.spec import INT8_GRAPH, SPEC, Head
from tagwell_models.export.to_onnx import write_graphs
from tagwell_models.export.verify import Verifier


def convert(name: str, head: Head, into: Path) -> None:
    source = load_source(name, head)
    verifier = Verifier(source)
    spec = replace(
        source.spec, half_precision=verifier.survives_half_precision(), scales_per_token=True
    )
    replace(source, spec=spec).save(into)

    write_graphs(source.model, verifier.samples.to_lists()[-1], into)
    verifier.check_float_graph(into)
    if not verifier.survives_int8(into):
        spec = replace(spec, int8=False)
        (into / INT8_GRAPH).unlink()
    (into / SPEC).write_bytes(msgspec.json.encode(replace(spec, identity=identify(into))))


if __name__ == "__main__":
    # Standard output carries only the cause of a failure.
    report = sys.stdout
    sys.stdout = sys.stderr
    try:
        convert(str(Path(sys.argv[1]).expanduser()), cast(Head, sys.argv[2]), Path(sys.argv[3]))
    except Exception as error:
        print(str(error).partition("\n")[0] or repr(error), file=report)
        raise
