"""Each example, through its make target."""

import re
import subprocess
import sys

import pytest
from support import ROOT


def make(target, out):
    # This environment stands in for the one that make would set up.
    ready = [f"--assume-old={sys.prefix}/.has-{extra}" for extra in ("ktok", "dev")]
    return subprocess.check_output(["make", target, f"VENV={sys.prefix}", f"OUT={out}", *ready], cwd=ROOT, text=True)


@pytest.mark.parametrize("name", ["dual-encoder", "cnn", "classify", "summarize", "retrieve", "masked", "causal"])
def test_the_loss_falls(tmp_path, name):
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", make(f"example-{name}", tmp_path))]
    assert losses[-1] < 0.95 * losses[0]


def test_the_demo(tmp_path):
    assert "a batch of shape (4, " in make("demo", tmp_path)
