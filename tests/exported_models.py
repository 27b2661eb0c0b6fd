"""Small PyTorch models of the kinds that people export, each with the shape of one case."""

import torch
from torch import nn
from torch.nn import functional

SIGNAL, IMAGE, SEQUENCE = (3, 24), (3, 12, 12), (6, 8)


class Wired(nn.Module):
    """Layers, and a function of the input and those layers."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def temporal():
    def forward(x, first, second, head):
        x = functional.selu(first(functional.pad(x, (4, 0))))
        a, b = second(functional.pad(x, (2, 2), "reflect")).chunk(2, 1)
        x = x + torch.tanh(a) * torch.sigmoid(b)
        return head(torch.cat([x.amax(2), x.mean(2), x.std(2)], 1)).log_softmax(1)

    return Wired(forward, nn.Conv1d(3, 8, 3, dilation=2), nn.Conv1d(8, 16, 5), nn.Linear(24, 4))


def activations():
    kinds = [nn.PReLU(4), nn.SiLU(), nn.ReLU6(), nn.CELU(), nn.Softsign(), nn.Softplus(2)]
    kinds += [nn.Mish(), nn.Tanhshrink(), nn.LogSigmoid(), nn.Softshrink(0.2), nn.GELU("tanh")]
    return Wired(
        lambda x, conv, *layers: torch.stack([layer(conv(x)) for layer in layers], 1),
        nn.Conv1d(3, 4, 4, padding="same", padding_mode="circular"),
        *kinds,
    )


def mobile():
    def forward(x, stem, excite, head):
        x = stem(x)
        x = x * excite(x)
        return head(x.unflatten(1, (2, 4)).transpose(1, 2).flatten(1, 2))  # shuffles the channels

    stem = [nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.Hardswish()]
    stem += [nn.Conv2d(8, 8, 5, padding=2, groups=8), nn.GroupNorm(2, 8)]
    excite = [nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Hardsigmoid()]
    head = [nn.LPPool2d(2, 2), nn.LocalResponseNorm(3), nn.Flatten(), nn.Dropout()]
    head += [nn.Linear(72, 4)]
    return Wired(forward, *(nn.Sequential(*layers) for layers in (stem, excite, head)))


def u_net():
    def forward(x, down, transposed, shuffled, last):
        low = down(x)
        ups = [
            functional.interpolate(low, scale_factor=2.0, mode=m) for m in ("nearest", "bicubic")
        ]
        ups.append(functional.interpolate(low, x.shape[2:], mode="bilinear", align_corners=True))
        return last(torch.cat([x, *ups, transposed(low), shuffled(low)], 1)).softmax(1)

    down = [nn.ReplicationPad2d(1), nn.Conv2d(3, 4, 3), nn.InstanceNorm2d(4, affine=True)]
    return Wired(
        forward,
        nn.Sequential(*down, nn.LeakyReLU(0.2), nn.MaxPool2d(2)),
        nn.ConvTranspose2d(4, 2, 3, 2, 1, 1),
        nn.PixelShuffle(2),
        nn.Conv2d(18, 3, 1),
    )


def volume():
    layers = [nn.Conv3d(1, 4, 3, (1, 2, 2), 1), nn.ELU(), nn.AvgPool3d(2, ceil_mode=True)]
    return nn.Sequential(nn.Unflatten(1, (1, 3)), *layers, nn.Flatten(), nn.Linear(72, 3))


def lstm():
    def forward(x, conv, layers, head):
        steps, (last, _) = layers(conv(x).transpose(1, 2))
        return head(torch.cat([steps[:, -1], last[-1]], 1))

    layers = nn.LSTM(4, 5, 2, batch_first=True, bidirectional=True)
    return Wired(forward, nn.Conv1d(3, 4, 5, 4), layers, nn.Linear(15, 3))


def attentive_gru():
    def forward(x, gru, score):
        steps = gru(x)[0]
        return functional.normalize((steps * score(steps).softmax(1)).sum(1))

    return Wired(forward, nn.GRU(8, 5, batch_first=True), nn.Linear(5, 1))


def cells():
    def forward(x, rnn, first, second):
        state = hidden = None
        for step in rnn(x.transpose(0, 1))[0].unbind(0):
            state = first(step, state)
            hidden = second(state[0], hidden)
        return hidden

    return Wired(forward, nn.RNN(8, 4), nn.LSTMCell(4, 4), nn.GRUCell(4, 3))


def encoder():
    def forward(x, layers):
        angles = torch.arange(x.shape[1])[:, None] * torch.exp(-torch.arange(4.0))
        return layers(x + torch.cat([angles.sin(), angles.cos()], 1)).mean(1)

    layer = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)
    return Wired(forward, nn.TransformerEncoder(layer, 2, enable_nested_tensor=False))


def decoder():
    def forward(x, embed, project, layer):
        tokens = embed(x.argmax(2))
        q, k, v = project(tokens).unflatten(2, (3, 2, 4)).permute(2, 0, 3, 1, 4).unbind(0)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        future = torch.ones(6, 6, dtype=torch.bool).triu(1)
        y = mixed.transpose(1, 2).flatten(2)
        y = layer(y, x, tgt_mask=future, memory_key_padding_mask=x[..., 0] > 1.5)
        return y * torch.rsqrt(y.square().mean(2, keepdim=True) + 1e-6)

    layer = nn.TransformerDecoderLayer(8, 2, 16, batch_first=True, norm_first=True)
    return Wired(forward, nn.Embedding(8, 8), nn.Linear(8, 24), layer)


def patches():
    def forward(x, embed, norm, head):
        x = norm(embed(x).flatten(2).transpose(1, 2))
        x = torch.cat([x.amax(1, keepdim=True), x.roll(1, 1).flip(2)], 1)
        scores = torch.einsum("bid,bjd->bij", x, x) / 8
        scores = scores.masked_fill(scores < scores.topk(3).values[..., -1:], -torch.inf)
        return head((scores.softmax(2) @ x).cumsum(1)[:, ::3]).logsumexp(1)

    return Wired(forward, nn.Conv2d(3, 8, 4, 4), nn.LayerNorm(8), nn.Linear(8, 3))


def features():
    def forward(x, head):
        y = x.clone()
        y[:, 0] = x[:, 1].abs().log1p() + x[:, 2].clamp(-1, 1).exp()
        windows = y.unfold(2, 8, 4)
        parts = [windows.var(3), windows.amin(3), windows.norm(dim=3), windows.sort(3)[0][..., 4]]
        parts.append(((windows > 0) & ~(windows > 1)).float().mean(3))
        return head(torch.stack(parts, 3).flatten(1))

    return Wired(forward, nn.Linear(75, 3))


MODELS = {
    temporal: SIGNAL,
    activations: SIGNAL,
    features: SIGNAL,
    mobile: IMAGE,
    u_net: IMAGE,
    volume: IMAGE,
    lstm: SIGNAL,
    attentive_gru: SEQUENCE,
    cells: SEQUENCE,
    encoder: SEQUENCE,
    decoder: SEQUENCE,
    patches: IMAGE,
}
