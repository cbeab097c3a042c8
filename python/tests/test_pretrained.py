"""The manual's lines, on a real language model whose weights are tied. It comes from the Hugging Face hub."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
hub = pytest.importorskip("huggingface_hub")

pytestmark = pytest.mark.skipif(
    "AES_CLUSTER_USE_HUB" not in os.environ,
    reason="downloads 350 MB; set AES_CLUSTER_USE_HUB",
)

GENERATE = """
import sys, torch, transformers
model = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1])
tokenizer = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
prompt = tokenizer("The only copy of the data", return_tensors="pt")
with torch.no_grad():
    tokens = model.generate(**prompt, min_new_tokens=20, max_new_tokens=20, do_sample=False)
    torch.save([model(**prompt).logits, tokens], sys.argv[2])
"""


@pytest.fixture(scope="module")
def snapshot():
    return hub.snapshot_download(
        "distilbert/distilgpt2",
        allow_patterns=["config.json", "model.safetensors", "tokenizer*.json", "vocab.json", "merges.txt"],
    )


def test_the_readmes_lines_bring_a_model_back(snapshot):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    lines = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    before, separator, after = lines.partition("\nload_model(")
    model = transformers.AutoModelForCausalLM.from_pretrained(snapshot)
    assert model.lm_head.weight is model.transformer.wte.weight
    names = {"model": model}
    exec(before, names)
    untrained = names["model"] = transformers.AutoModelForCausalLM.from_config(model.config).eval()
    exec(separator + after, names)
    tokens = torch.tensor([[464, 691, 4866]])
    assert torch.equal(untrained(tokens).logits, model(tokens).logits)


@pytest.mark.skipif(
    not os.access("/dev/fuse", os.W_OK) and "AES_CLUSTER_NO_SKIPS" not in os.environ, reason="needs FUSE"
)
def test_from_pretrained_on_a_mount_gives_the_same_logits_and_tokens(snapshot, program):
    program("--input", snapshot, "--follow-links", "--output", "model.enc")
    mount = [os.environ["AES_CLUSTER"], "mount", "--input", "model.enc", "--at", "view", "--"]
    subprocess.run([*mount, sys.executable, "-c", GENERATE, "view", "mounted"], check=True)
    subprocess.run([sys.executable, "-c", GENERATE, snapshot, "plain"], check=True)
    (logits, tokens), (plain_logits, plain_tokens) = torch.load("mounted"), torch.load("plain")
    assert tokens.shape[1] > 20
    assert torch.equal(logits, plain_logits)
    assert torch.equal(tokens, plain_tokens)
