"""PyTorch, eager, and without autograd but in training."""

import numpy as np
import torch
from programs import Source
from server import Server
from training import Training, Update

SOURCE = Source(torch, torch.erf, torch.sigmoid, torch.rsqrt)
VERSION = f"{torch.__version__} ({torch.get_num_threads()} threads)"


def array(numbers: np.ndarray, dtype: str) -> torch.Tensor:
    # The copy puts the input in PyTorch's own aligned memory.
    return torch.from_numpy(numbers).to(getattr(torch, dtype), copy=True)


def describe(result: torch.Tensor) -> tuple[str, np.ndarray]:
    return str(result.dtype).removeprefix("torch."), result.double().numpy()


if __name__ == "__main__":
    with torch.inference_mode():
        names = {"torch": torch, "Training": Training, "Update": Update, "programs": SOURCE.staged()}
        Server(VERSION, names, array, describe).serve()
