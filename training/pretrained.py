"""ImageNet weights, from the Hugging Face hub or its cache."""

import timm
from huggingface_hub import hf_hub_download

from tumordet.core.errors import InputError
from tumordet.core.messages.networks import Networks


def fetch_weights(name: str) -> str:
    """Download a timm network's weights, unless they are in the cache where timm looks. Returns the file."""
    repository = getattr(timm.get_pretrained_cfg(name), "hf_hub_id", name)
    try:
        return str(hf_hub_download(repository, "model.safetensors"))
    except OSError as error:
        raise InputError(repository, Networks.NO_PRETRAINED_WEIGHTS()) from error
