import copy

import pytest
import torch
from timm.layers import BatchNormAct2d
from timm.models._efficientnet_blocks import InvertedResidual, SqueezeExcite
from torch import nn

from tumordet.training.cpu.fused import fuse


def gradients(block, x, precision):
    x = x.clone().requires_grad_()
    with torch.autocast("cpu", torch.bfloat16, enabled=precision == torch.bfloat16):
        out = block(x)
    out.backward(torch.randn(out.shape, generator=torch.Generator().manual_seed(1)).to(out.dtype))
    found = {name: p.grad for name, p in block.named_parameters()}
    statistics = {name: b for name, b in block.named_buffers() if "running" in name}
    return {"out": out.detach().float(), "x": x.grad, **found, **statistics}


def agree(precision, tolerance, size, stride, activation, shape):
    torch.manual_seed(0)
    plain = InvertedResidual(6, 10, size, stride, exp_ratio=3, act_layer=activation, se_layer=SqueezeExcite)
    for norm in (module for module in plain.modules() if isinstance(module, BatchNormAct2d)):
        nn.init.uniform_(norm.weight, 0.5, 3)
        nn.init.normal_(norm.bias)
    fast = copy.deepcopy(plain)
    fuse(fast)
    assert all(type(getattr(fast, name)) is not type(getattr(plain, name)) for name in ("bn1", "bn3", "conv_dw", "se"))
    x = torch.randn(3, 6, *shape)
    expected, found = gradients(plain, x, torch.float32), gradients(fast, x, precision)
    for name, value in expected.items():
        assert (found[name] - value).norm() <= tolerance * (value.norm() + 0.01), name


@pytest.mark.parametrize("activation", [nn.SiLU, nn.Hardswish])
@pytest.mark.parametrize(
    ("size", "stride", "shape"), [(3, 1, (8, 12)), (5, 1, (2, 3)), (3, 2, (9, 14)), (5, 2, (12, 7))]
)
def test_a_fused_block_equals_torchs_own(size, stride, activation, shape):
    agree(torch.float32, 1e-3, size, stride, activation, shape)


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx512_bf16"), reason="this processor trains in fp32")
def test_in_bfloat16_it_is_within_rounding():
    agree(torch.bfloat16, 0.08, 5, 2, nn.SiLU, (16, 20))
