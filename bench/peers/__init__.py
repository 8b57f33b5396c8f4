"""Buckler against PyTorch, ONNX Runtime, OpenVINO, CTranslate2, tokenizers and TextAttack."""

import os

# Several peers report on their use as soon as they are imported. This runs first, in every process.
os.environ.update(
    OPENVINO_TELEMETRY_OPTOUT="1",
    NNCF_CI="1",
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
)
