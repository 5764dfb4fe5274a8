"""Saves a transformer block's weights, an input and PyTorch's output, for transformer.cpp.

usage: transformer.py FOLDER
"""
import pathlib
import sys

import numpy
import torch

if len(sys.argv) != 2:
    raise SystemExit(__doc__)
torch.manual_seed(1)
block = torch.nn.TransformerEncoderLayer(24, nhead=4, dim_feedforward=40, dropout=0, activation="gelu",
                                         batch_first=True, norm_first=True)
for parameter in block.parameters():
    torch.nn.init.normal_(parameter, std=0.3)
tokens = torch.randn(2, 7, 24)
output = block(tokens, torch.nn.Transformer.generate_square_subsequent_mask(7))

folder = pathlib.Path(sys.argv[1])
folder.mkdir(exist_ok=True)
for name, tensor in {"input": tokens, "output": output, **block.state_dict()}.items():
    numpy.save(folder / f"{name}.npy", tensor.detach().numpy())
