"""ImageNet weights, from the Hugging Face hub or its cache."""

import timm
from huggingface_hub import hf_hub_download

from tumordet.core.errors import InputError


def fetch_weights(name: str) -> str:
    """Have a timm network's weights in the cache, where timm finds them. Returns the file."""
    repository = getattr(timm.get_pretrained_cfg(name), "hf_hub_id", name)
    try:
        return str(hf_hub_download(repository, "model.safetensors"))
    except OSError as error:
        advice = "run `tumordet fetch` where there is a network, or start from `--init bundled`"
        raise InputError(repository, f"these pretrained weights are neither cached nor reachable; {advice}") from error
