"""PyTorch with SDPA. Variants: "stock" layers, or "onednn" for packed weights and a fused GELU."""

import torch
import transformers

from peers.engine import Floats, Ids, Model, Options, on_streams


class PackedLinear(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear, gelu: bool) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach())
        self.bias = linear.bias.detach()
        self.epilogue, self.approximation = ("gelu", "none") if gelu else ("none", "")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        linear = torch.ops.mkldnn._linear_pointwise
        y: torch.Tensor = linear(x, self.packed, self.bias, self.epilogue, [], self.approximation)
        return y


def _pack(model: torch.nn.Module) -> None:
    for parent in list(model.modules()):
        gelu = hasattr(parent, "intermediate_act_fn")
        for name, child in list(parent.named_children()):
            if isinstance(child, torch.nn.Linear):
                setattr(parent, name, PackedLinear(child, gelu))
        if gelu:
            parent.intermediate_act_fn = torch.nn.Identity()


def _quantize(model: torch.nn.Module, variant: str) -> None:
    if variant == "onednn":
        torch.backends.quantized.engine = "onednn"
    scheme = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
    torch.ao.quantization.quantize_dynamic(model, scheme, inplace=True)  # type: ignore[no-untyped-call]


class Logits(torch.nn.Module):
    """A classifier with one input and one output, as exporters want it."""

    def __init__(self, model: str) -> None:
        super().__init__()
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(
            model, attn_implementation="sdpa"
        )
        self.eval()

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.model(input_ids=ids).logits
        return logits


def classifier(options: Options) -> Model:
    torch.set_num_threads(options.threads)
    model = Logits(options.model)
    if options.precision == "int8":
        _quantize(model, options.variant)
    elif options.variant == "onednn":
        _pack(model)

    def forward(ids: Ids) -> Floats:
        with torch.inference_mode():
            return model.forward(torch.from_numpy(ids)).numpy()

    return on_streams(forward, options.streams)
