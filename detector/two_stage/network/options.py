"""The network's shape."""

from typing import Literal

from pydantic import Field

from tumordet.core.settings import Section

# Noisy Student weights. `tiny` is a 0.4M-parameter EfficientNet for trying a set-up, and for tests.
BACKBONES = {f"b{scale}": f"tf_efficientnet_b{scale}.ns_jft_in1k" for scale in range(8)} | {"tiny": "test_efficientnet"}


class NetworkConfig(Section):
    backbone: Literal["b0", "b1", "b2", "b3", "b4", "b5", "b6", "b7", "tiny"] = "b0"
    pretrained: bool = True
    activation: Literal["hard-swish", "swish"] = "hard-swish"  # the first spares a CPU 40% of the trunk's time
    top_down: bool = True  # stride-8 features and a tumour map; false is the paper's stride 32, without a map
    pooling: Literal["mean", "max"] = "mean"  # within each cell of a box
    grow: float = Field(1.4, ge=1)  # boxes are pooled with this much of their surroundings
    dropout: float = Field(0.1, ge=0, lt=1)
