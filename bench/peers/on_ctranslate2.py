"""CTranslate2. Variants: its "stock" choice of library, or "mkl" with packed weights."""

import os

import ctranslate2
import numpy as np
from safetensors import safe_open

from peers.engine import Floats, Ids, Model, Options, on_streams
from peers.models import exported, model_file

RELEASE = f"ctranslate2-{ctranslate2.__version__}"


def classifier(options: Options) -> Model:
    if options.variant == "mkl":
        os.environ.update(CT2_USE_MKL="1", CT2_PACKED_GEMM="1")
    converter = ctranslate2.converters.TransformersConverter(options.model)
    folder = exported(RELEASE, options.model, "fp32", lambda to: converter.convert(str(to)))
    encoder = ctranslate2.Encoder(
        str(folder),
        compute_type="int8" if options.precision == "int8" else "float32",
        inter_threads=options.streams,
        intra_threads=options.threads,
    )
    # It stops at the pooler.
    with safe_open(model_file(options.model, "model.safetensors"), "numpy") as tensors:
        weight, bias = (tensors.get_tensor(f"classifier.{part}") for part in ("weight", "bias"))

    def forward(ids: Ids) -> Floats:
        pooled = np.array(encoder.forward_batch(ids.tolist()).pooler_output)
        logits: Floats = pooled @ weight.T + bias
        return logits

    return on_streams(forward, options.streams)
