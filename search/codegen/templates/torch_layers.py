"""What PyTorch lacks of the candidates. The export copies the definitions that a network needs."""

import numpy as np
import torch
from torch import nn


class Recurrent(nn.Module):
    """Runs a recurrent layer over [cases, channels, steps]."""

    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        states, _ = self.layer(x.permute(2, 0, 1))
        return states.permute(1, 2, 0)


class Crop(nn.Module):
    """Keeps a sequence's first channels, at its last steps."""

    def __init__(self, channels, steps):
        super().__init__()
        self.channels, self.steps = channels, steps

    def forward(self, x):
        return x[:, : self.channels, -self.steps :]


class Spectrogram(nn.Module):
    """The logarithm of the power, by band and frame. `places` puts each bin among the bands."""

    def __init__(self, size, hop, frames, bands, averages=False):
        super().__init__()
        self.size, self.hop, self.frames = size, hop, frames
        self.bands, self.averages = bands, averages
        self.register_buffer("window", torch.hann_window(size))
        self.register_buffer("places", torch.linspace(-1, bands, size // 2 + 1)[:, None])

    def forward(self, x):
        frames = x.unfold(2, self.size, self.hop)[:, :, : self.frames] * self.window
        shares = (1 - (self.places - torch.arange(self.bands).to(x)).abs()).relu()
        power = torch.fft.rfft(frames).abs().square() @ shares / self.size
        power = power.mean(2) if self.averages else power.transpose(2, 3).flatten(1, 2)
        return (power + 1e-4).log()


def fill_gaps(x, means):
    """Interpolates over NaN along the last axis. A line without values takes its channel's mean."""
    x = np.asarray(x).astype(np.float32)
    for index in np.argwhere(np.isnan(x).any(axis=-1)):
        line = x[tuple(index)]
        known = np.flatnonzero(~np.isnan(line))
        line[:] = np.interp(range(len(line)), known, line[known]) if len(known) else means[index[1]]
    return x
