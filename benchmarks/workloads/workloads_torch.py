"""The workloads of workloads_tf.py as a PyTorch user who cares about speed would write them.

python workloads_torch.py WORKLOAD [eager|compile] [SCALE]
"""

import json
import statistics
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

scale = 1
torch.manual_seed(0)


def n(size):
    return max(1, round(size * scale))


def images(rows, channels, side):
    return torch.randn(rows, channels, side, side).contiguous(memory_format=torch.channels_last)


def face_cnn(rows):
    def conv(i, o):
        return nn.Conv2d(i, o, 5, 2, 2)

    def act():
        return nn.LeakyReLU(0.2)

    layers = [
        conv(1, n(32)),
        act(),
        nn.BatchNorm2d(n(32)),
        nn.MaxPool2d(2),
        act(),
        conv(n(32), n(64)),
        nn.BatchNorm2d(n(64)),
        act(),
        nn.MaxPool2d(2),
        conv(n(64), n(128)),
        act(),
        nn.Dropout(0.45),
        nn.Flatten(),
    ]
    for i, o in ((4 * n(128), n(128)), (n(128), n(512)), (n(512), n(256))):
        layers += [nn.Linear(i, o), nn.Dropout(0.45)]
    return (
        nn.Sequential(*layers, nn.Linear(n(256), 7)),
        images(rows, 1, 48),
        torch.randint(7, (rows,)),
    )


def tiny_mlp(rows):
    hidden = [m for _ in range(3) for m in (nn.Linear(n(10), n(10)), nn.Dropout(0.2))]
    return (
        nn.Sequential(nn.Linear(32, n(10)), *hidden, nn.Linear(n(10), 1)),
        torch.randn(rows, 32),
        torch.randn(rows, 1),
    )


class Flipout(nn.Module):
    def __init__(self, shape, apply):
        super().__init__()
        self.mean, self.rho = (
            nn.Parameter(torch.randn(shape) * 0.1),
            nn.Parameter(torch.randn(shape) * 0.1 - 3),
        )
        self.bias, self.apply_kernel = nn.Parameter(torch.zeros(shape[0])), apply

    @staticmethod
    def signs(t):
        return torch.randint(2, t.shape[:2] + (1,) * (t.dim() - 2)).to(t.dtype) * 2 - 1

    def kl(self):
        sigma = F.softplus(self.rho)
        return (0.5 * (sigma**2 + self.mean**2 - 1) - sigma.log()).sum()

    def forward(self, x):
        y = self.apply_kernel(x, self.mean, self.bias)
        noise = F.softplus(self.rho) * torch.randn_like(self.rho)
        return y + self.apply_kernel(x * self.signs(x), noise, None) * self.signs(y)


def flipout_cnn(rows):
    model = nn.Sequential(
        Flipout((n(6), 1, 5, 5), lambda x, w, b: F.conv2d(x, w, b, padding=2)),
        nn.ReLU(),
        nn.Flatten(),
        Flipout((n(84), 784 * n(6)), F.linear),
        nn.ReLU(),
        Flipout((10, n(84)), F.linear),
    )
    return model, images(rows, 1, 28), torch.randint(10, (rows,))


def wide_mlp(rows):
    model = nn.Sequential(
        nn.Linear(784, n(512)),
        nn.ReLU(),
        nn.Dropout(0.2),
        nn.Linear(n(512), n(512)),
        nn.ReLU(),
        nn.Dropout(0.2),
        nn.Linear(n(512), 10),
    )
    return model, torch.randn(rows, 784), torch.randint(10, (rows,))


def convnet(rows):
    model = nn.Sequential(
        nn.Conv2d(1, n(32), 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(n(32), n(64), 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Dropout(0.5),
        nn.Linear(25 * n(64), 10),
    )
    return model, images(rows, 1, 28), torch.randint(10, (rows,))


def conv_bn(i, o, size=3, stride=1):
    return nn.Sequential(nn.Conv2d(i, o, size, stride, size // 2, bias=False), nn.BatchNorm2d(o))


class Residual(nn.Module):
    def __init__(self, i, o):
        super().__init__()
        self.body = nn.Sequential(conv_bn(i, o, 3, 1 if i == o else 2), nn.ReLU(), conv_bn(o, o))
        self.skip = nn.Identity() if i == o else conv_bn(i, o, 1, 2)

    def forward(self, x):
        return F.relu(self.body(x) + self.skip(x))


def resnet20(rows):
    widths = [n(16)] * 4 + [n(32)] * 3 + [n(64)] * 3
    model = nn.Sequential(
        conv_bn(3, n(16)),
        nn.ReLU(),
        *map(Residual, widths, widths[1:]),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(n(64), 10),
    )
    return model, images(rows, 3, 32), torch.randint(10, (rows,))


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.lstm, self.head = (
            nn.Embedding(10000, n(128)),
            nn.LSTM(n(128), n(128), batch_first=True),
            nn.Linear(n(128), 2),
        )

    def forward(self, x):
        return self.head(self.lstm(self.embed(x))[0][:, -1])


def lstm(rows):
    return Recurrent(), torch.randint(10000, (rows, 80)), torch.randint(2, (rows,))


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        width = 4 * n(32)
        self.embed, self.head = nn.Embedding(10000, width), nn.Linear(width, 2)
        self.blocks = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(width, 4, 4 * width, 0.1, "gelu", batch_first=True)
                for _ in range(2)
            )
        )
        for block in self.blocks:  # the Keras model has no dropout in these two places
            block.self_attn.dropout, block.dropout = 0.0, nn.Identity()

    def forward(self, x):
        return self.head(self.blocks(self.embed(x)).mean(1))


def transformer(rows):
    return Encoder(), torch.randint(10000, (rows, 128)), torch.randint(2, (rows,))


WORKLOADS = {
    "face_cnn": (face_cnn, 50, 100),
    "tiny_mlp": (tiny_mlp, 32, 2000),
    "flipout_cnn": (flipout_cnn, 128, 60),
    "wide_mlp": (wide_mlp, 128, 200),
    "convnet": (convnet, 128, 50),
    "resnet20": (resnet20, 64, 10),
    "lstm": (lstm, 32, 40),
    "transformer": (transformer, 32, 12),
}


def build(name, rows):
    model, x, y = WORKLOADS[name][0](rows)
    if name in ("face_cnn", "convnet", "resnet20"):
        model = model.to(memory_format=torch.channels_last)
    return model, x, y


def main(name, mode="eager"):
    _, batch, steps = WORKLOADS[name]
    batch = n(batch)
    model, x, y = build(name, batch * steps)
    if mode == "channels_first":
        model, x = model.to(memory_format=torch.contiguous_format), x.contiguous()
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    bayesian = [m for m in model.modules() if isinstance(m, Flipout)]
    criterion = F.mse_loss if y.is_floating_point() else F.cross_entropy

    def forward(xb, yb):
        return criterion(model(xb), yb) + sum(m.kl() for m in bayesian)

    if mode == "compile":
        forward = torch.compile(forward)

    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        for rows in torch.randperm(len(x)).split(batch):
            optimizer.zero_grad()
            loss = forward(x[rows], y[rows])
            loss.backward()
            optimizer.step()
        seconds.append(time.perf_counter() - start)
    print(
        json.dumps(
            {
                "workload": name,
                "mode": mode,
                "ms_per_step": round(statistics.median(seconds[1:]) / steps * 1e3, 4),
                "first_epoch_s": round(seconds[0], 2),
                "loss": round(loss.item(), 4),
            }
        )
    )


if __name__ == "__main__":
    scale = float(sys.argv[3]) if len(sys.argv) > 3 else 1
    main(*sys.argv[1:3])
