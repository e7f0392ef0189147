"""Why a network's files cannot be used."""

from tumordet.core.messages import Wording


class Networks(Wording):
    BAD_GRAPH = "not a usable ONNX graph[ ({reason})]"  # OpenVINO's reason holds paths
    NO_PRETRAINED_WEIGHTS = (
        "these pretrained weights are neither cached nor reachable; "
        "run `tumordet fetch` where there is a network, or start from `--init bundled`"
    )
