"""What the cases of features.ini use in PyTorch's API."""

# ruff: noqa: F401
import itertools
import tempfile
from functools import partial

import torch
import torch.distributions as D
import torch.nn.functional as F
import workloads_torch
from torch import nn, optim
from torch.utils.data import DataLoader, TensorDataset

tensor = torch.tensor
FOLDER, FILE_NUMBERS = tempfile.TemporaryDirectory(), itertools.count()
D.Distribution.set_default_validate_args(False)


def set_dtype(name):
    torch.set_default_dtype(getattr(torch, name))


def chain(x):
    return torch.tanh(x * x + x)


def slope(function, x):
    outermost = not x.requires_grad
    x = x.detach().requires_grad_() if outermost else x
    return torch.autograd.grad(function(x).sum(), x, create_graph=not outermost)[0]


def draw(distribution):
    return distribution.log_prob(distribution.sample())


def perceptron(x):
    return nn.Sequential(*(nn.Linear(x.shape[1], x.shape[1]) for _ in range(5)))


def new_path():
    return f"{FOLDER.name}/{next(FILE_NUMBERS)}"


def saved(contents):
    torch.save(contents, path := new_path())
    return path


def depthwise(x):
    return nn.Conv2d(x.shape[1], x.shape[1], 3, padding=1, groups=x.shape[1])


class Last(nn.Module):
    """A recurrent layer's last output."""

    def __init__(self, kind, x, units, **options):
        super().__init__()
        self.layer = kind(x.shape[2], units, batch_first=True, **options)

    def forward(self, x):
        return self.layer(x)[0][:, -1]


class SelfAttention(nn.MultiheadAttention):
    def forward(self, x):
        return super().forward(x, x, x, need_weights=False)[0]


def op(function, inputs):
    return partial(function, *inputs)


compiled = op


def layer(layer, x):
    x = x.detach().requires_grad_(x.is_floating_point())
    output_gradient = layer(x).detach() + 1
    sources = [x] if x.requires_grad else []
    if isinstance(layer, nn.Module):
        formats = {4: torch.channels_last, 5: torch.channels_last_3d}
        if x.dim() in formats:
            layer.to(memory_format=formats[x.dim()])
        sources += layer.parameters()
    return lambda: torch.autograd.grad(layer(x), sources, output_gradient)


def loss(loss, labels, predictions):
    predictions = predictions.detach().requires_grad_()
    return lambda: torch.autograd.grad(loss(predictions, labels), predictions)


def optimizer(make, *values):
    weights = [nn.Parameter(value.clone()) for value in values]
    for weight, value in zip(weights, values):
        weight.grad = value.clone()
    return make(weights).step


def inference(name, batch):
    model, x, _ = workloads_torch.build(name, batch)
    return partial(torch.inference_mode()(model.eval()), x)


def training(name, batch):
    def step():
        adam.zero_grad()
        F.cross_entropy(model(x), y).backward()
        adam.step()

    model, x, y = workloads_torch.build(name, batch)
    adam = optim.Adam(model.parameters(), fused=True)
    return step
