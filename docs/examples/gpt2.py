"""Writes gpt2_data: a tiny GPT-2 with random weights, and the tokens with which PyTorch continues 5 17 3."""
import pathlib

import torch
from safetensors.torch import save_file
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(1)
model = GPT2LMHeadModel(GPT2Config(vocab_size=50, n_positions=16, n_embd=16, n_layer=2, n_head=2, bos_token_id=0, eos_token_id=0)).eval()
tokens = [5, 17, 3]
with torch.no_grad():
    for weights in model.parameters():
        weights.copy_((weights + 0.5 * torch.randn_like(weights)).bfloat16())
    for _ in range(12):
        tokens.append(int(model(torch.tensor([tokens])).logits[0, -1].argmax()))

folder = pathlib.Path(__file__).with_name("gpt2_data")
folder.mkdir(exist_ok=True)
save_file({name: weights.detach().bfloat16() for name, weights in model.named_parameters()}, folder / "model.safetensors")
(folder / "tokens.txt").write_text(" ".join(map(str, tokens)) + "\n")
