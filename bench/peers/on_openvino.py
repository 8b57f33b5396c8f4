"""OpenVINO. In int8, the variant "static" quantizes activations by calibration, and "dynamic" as it
runs."""

from pathlib import Path

import numpy as np
import openvino

from peers.engine import Floats, Ids, Model, Options, random_ids
from peers.models import exported

RELEASE = f"openvino-{openvino.__version__.split('-')[0]}"


def _save(model: openvino.Model, folder: Path) -> None:
    openvino.save_model(model, folder / "model.xml", compress_to_fp16=False)


def _convert(model: str, folder: Path) -> None:
    import torch

    from peers.on_torch import Logits

    free = dict.fromkeys(range(2), torch.export.Dim.DYNAMIC)
    program = torch.export.export(Logits(model), (torch.full((2, 7), 2000),), dynamic_shapes=[free])
    _save(openvino.convert_model(program), folder)


def _quantize(source: Path, variant: str, folder: Path) -> None:
    import nncf

    model = openvino.Core().read_model(source / "model.xml")
    if variant == "dynamic":
        _save(nncf.compress_weights(model, mode=nncf.CompressWeightsMode.INT8_ASYM), folder)
    else:
        random = np.random.default_rng(0)
        samples = nncf.Dataset([random_ids(random, 1, 25) for _ in range(64)])
        kind = nncf.ModelType.TRANSFORMER
        _save(nncf.quantize(model, samples, subset_size=64, model_type=kind), folder)


def _export(options: Options) -> Path:
    variant = options.variant
    fp32 = exported(RELEASE, options.model, "fp32", lambda to: _convert(options.model, to))
    if options.precision == "fp32":
        return fp32
    return exported(RELEASE, options.model, variant, lambda to: _quantize(fp32, variant, to))


def classifier(options: Options) -> Model:
    settings = {
        "PERFORMANCE_HINT": "THROUGHPUT" if options.streams > 1 else "LATENCY",
        "NUM_STREAMS": str(options.streams),
        "INFERENCE_NUM_THREADS": str(options.streams * options.threads),
        "ENABLE_HYPER_THREADING": "YES",
    }
    if options.precision == "fp32":
        settings["INFERENCE_PRECISION_HINT"] = "f32"  # or else it is bf16 on a CPU that has that
    compiled = openvino.Core().compile_model(_export(options) / "model.xml", "CPU", settings)
    queue = openvino.AsyncInferQueue(compiled, options.streams)
    logits: dict[int, Floats] = {}

    def keep(request: openvino.InferRequest, index: int) -> None:
        logits[index] = np.array(request.get_output_tensor().data)

    def run(batches: list[Ids]) -> Floats:
        if options.streams == 1:
            return np.concatenate([compiled(ids)[0] for ids in batches])
        for index, ids in enumerate(batches):
            queue.start_async([ids], index)
        queue.wait_all()
        return np.concatenate([logits.pop(index) for index in range(len(batches))])

    queue.set_callback(keep)
    return run
