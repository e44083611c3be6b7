"""Opens an exported model on the backend that the settings and the machine call for."""

import logging
import threading
from pathlib import Path
from weakref import WeakValueDictionary

from tagwell_models.backends import device_placement
from tagwell_models.backends.batching import Batcher
from tagwell_models.backends.interface import Scheduler
from tagwell_models.backends.network import Network
from tagwell_models.backends.onnx_session import OnnxBackend
from tagwell_models.backends.unpadded import UnpaddedRunner
from tagwell_models.export.base_models import read_spec
from tagwell_models.export.spec import FLOAT_GRAPH, INT8_GRAPH, NetworkSpec
from tagwell_models.settings import ModelSettings

log = logging.getLogger(__name__)

_open: WeakValueDictionary[tuple[NetworkSpec, device_placement.Placement, int], Network]
_open = WeakValueDictionary()
_opening = threading.Lock()


def open_network(folder: Path, settings: ModelSettings) -> Network:
    """Open a network. All versions that hold the same one share it, and so share its batches."""
    spec = read_spec(folder)
    key = (
        spec,
        device_placement.choose_placement(settings),
        device_placement.thread_count(settings),
    )
    with _opening:
        network = _open.get(key)
        if network is None:
            network = _open[key] = Network(folder, spec, _scheduler(folder, *key))
        return network


def _scheduler(
    folder: Path, spec: NetworkSpec, place: device_placement.Placement, threads: int
) -> Scheduler:
    own = device_placement.network_placement(place, [path.name for path in folder.iterdir()])
    if own.engine == "torch":
        from tagwell_models.backends.torch_backend import TorchBackend

        return Batcher(TorchBackend(folder, spec, place.device), spec.max_length)
    if own.device != place.device:
        log.warning("%s has no weights for the GPU, so it runs on the CPU.", folder)
    quantised = own.precision == "int8" and spec.int8
    backend = OnnxBackend(folder / (INT8_GRAPH if quantised else FLOAT_GRAPH), own.device)
    if own.precision == "float32" and backend.takes_mask:
        return Batcher(backend, spec.max_length)
    return UnpaddedRunner(
        backend,
        threads,
        share_passes=quantised and spec.scales_per_token,
        cache_outputs=spec.head == "encoder",
    )
