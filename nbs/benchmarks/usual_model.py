"""The GCN-LSTM as it is usually written in plain PyTorch: a fresh LSTM over every window."""

from time import perf_counter

import numpy as np
import torch
from torch import Tensor, nn

from shm_nb.graph import normalised
from shm_nb.record import Array

WINDOW = 12


class UsualModel(nn.Module):
    """Maps windows (batch, 12, sensor) to the sample that follows each."""

    def __init__(self, adjacency: Array) -> None:
        super().__init__()
        self.mixing = torch.tensor(normalised(adjacency), dtype=torch.float32)
        self.gcn = nn.Linear(1, 8)
        self.lstm = nn.LSTM(8 * len(adjacency), 64, batch_first=True)
        self.dense = nn.Linear(64, len(adjacency))

    def forward(self, windows: Tensor) -> Tensor:
        features = self.gcn((windows @ self.mixing)[..., None]).relu().flatten(2)
        return self.dense(self.lstm(features)[0][:, -1])


def windows_of(signal: Array) -> Tensor:
    """Every window with its target, as a view (window, 13, sensor)."""
    return torch.tensor(signal).unfold(0, WINDOW + 1, 1).mT


@torch.inference_mode()
def forward_pass(model: UsualModel, windows: Tensor, batch: int) -> Tensor:
    """The forecast for each window."""
    return torch.cat([model(part[:, :WINDOW]) for part in windows.split(batch)])


def training_run(
    adjacency: Array, training: Tensor, validation: Tensor, batch: int, epochs: int
) -> list[tuple[float, float]]:
    """The seconds of training so far and the validation error, after each epoch of Adam."""
    torch.manual_seed(0)
    model, history, seconds = UsualModel(adjacency), [], 0.0
    optimiser = torch.optim.Adam(model.parameters(), 0.0005)
    for _ in range(epochs):
        start = perf_counter()
        for rows in torch.randperm(len(training)).split(batch):
            windows = training[rows]
            optimiser.zero_grad()
            nn.functional.mse_loss(model(windows[:, :WINDOW]), windows[:, WINDOW]).backward()
            optimiser.step()
        seconds += perf_counter() - start
        errors = forward_pass(model, validation, 512) - validation[:, WINDOW]
        history.append((seconds, float(np.mean(errors.numpy() ** 2))))
    return history
