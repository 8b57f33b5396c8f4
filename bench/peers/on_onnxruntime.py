"""ONNX Runtime on the fused graph. A variant is the name of the attention operator."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from peers.engine import Floats, Model, Options, on_streams
from peers.models import exported

RELEASE = f"onnxruntime-{onnxruntime.__version__}"


def _write(part: str, options: Options, path: Path) -> None:
    from peers import onnx_graph

    if part == "mlm-head":
        onnx_graph.write_mlm_head(options.model, path)
    elif part == "mask-states":
        onnx_graph.write_mask_states(options.model, options.variant, path)
    else:
        onnx_graph.write_classifier(options.model, options.variant, path)


def _quantize(source: Path, path: Path) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    # Without reduce_range, AVX2's 16-bit sums saturate. It costs no time anywhere.
    quantize_dynamic(
        source,
        path,
        ["MatMul", "Attention"],
        per_channel=True,
        reduce_range=True,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def _export(part: str, options: Options) -> Path:
    form = f"{part}.{options.variant}"
    fp32 = exported(RELEASE, options.model, f"{form}.onnx", lambda to: _write(part, options, to))
    if options.precision == "fp32":
        return fp32
    return exported(RELEASE, options.model, f"{form}.int8.onnx", lambda to: _quantize(fp32, to))


def session(part: str, options: Options) -> Callable[[dict[str, NDArray[Any]]], Floats]:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    # A session that has finished must not spin on the cores that the next one needs.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    loaded = onnxruntime.InferenceSession(
        _export(part, options), settings, ["CPUExecutionProvider"]
    )
    return lambda inputs: loaded.run(None, inputs)[0]


def classifier(options: Options) -> Model:
    run = session("classifier", options)
    return on_streams(lambda ids: run({"ids": ids}), options.streams)
