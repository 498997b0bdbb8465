"""PyTorch datasets over a built dataset, and a batch sampler for them."""

from ktok.errors import install_extra

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"ktok.torch needs PyTorch. {install_extra('torch')}", name="torch") from error

from ktok.torch.batches import Batches
from ktok.torch.blocks import Blocks
from ktok.torch.mix import Mix
from ktok.torch.packed import Packed
from ktok.torch.pairs import Pairs
from ktok.torch.passages import Passages
from ktok.torch.records import Records, Seq2Seq
from ktok.torch.triples import Triples

__all__ = ["Batches", "Blocks", "Mix", "Packed", "Pairs", "Passages", "Records", "Seq2Seq", "Triples"]
