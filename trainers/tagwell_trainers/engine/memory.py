"""Frees the memory of models that are no longer used."""

import gc
import sys


def free_memory() -> None:
    """Free every unreferenced model now, and hand its GPU memory back to the driver.

    A PyTorch module may sit in a reference cycle, which would keep it beside the next model.
    """
    gc.collect()
    torch = sys.modules.get("torch")
    if torch is not None:
        torch.cuda.empty_cache()
