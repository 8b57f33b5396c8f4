"""Tiny random checkpoints of each architecture, written by transformers itself."""

import contextlib
import json
import re
import string

import safetensors.torch
import tokenizers
import torch
import transformers

FAMILIES = ["bert", "roberta", "xlm-roberta", "albert", "distilbert"]

SENTENCES = [
    "it 's a charming and often affecting journey",
    "a fine, dull film",
    "the soup was cold today and the bread was not bad",
    "great acting cannot save a terrible plot",
    "what a good movie this is",
]
WORDS = sorted(set(re.findall("[a-z]+", " ".join(SENTENCES))))
CHARACTERS = string.ascii_lowercase + string.digits + string.punctuation

HEADS = {
    "classifier": transformers.AutoModelForSequenceClassification,
    "mlm": transformers.AutoModelForMaskedLM,
    "bare": transformers.AutoModel,
}


def _tokenizer(family):
    if family in ("bert", "distilbert"):
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *CHARACTERS]
        pieces = dict.fromkeys(pieces + ["##" + c for c in CHARACTERS if c.isalnum()])
        return transformers.BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)})
    mask = "[MASK]" if family == "albert" else "<mask>"
    mask_token = tokenizers.AddedToken(mask, lstrip=True, special=True, normalized=False)
    if family == "roberta":
        trained = tokenizers.ByteLevelBPETokenizer()
        specials = ["<s>", "<pad>", "</s>", "<unk>", mask]
        trained.train_from_iterator(SENTENCES, 400, 1, False, specials)
        model = json.loads(trained.to_str())["model"]
        merges = [tuple(pair) for pair in model["merges"]]
        return transformers.RobertaTokenizer(model["vocab"], merges, mask_token=mask_token)
    if family == "albert":
        kind, specials = transformers.AlbertTokenizer, ["<pad>", "<unk>", "[CLS]", "[SEP]", mask]
    else:
        kind, specials = transformers.XLMRobertaTokenizer, ["<s>", "<pad>", "</s>", "<unk>", mask]
    pieces = [(piece, 0.0) for piece in specials] + [("▁" + word, -3.0) for word in WORDS]
    return kind(pieces + [(c, -5.0) for c in "▁" + CHARACTERS], mask_token=mask_token)


def build(family="bert", head="classifier", seed=0, tokenizer=None, **settings):
    """A model and its tokenizer. `settings` go into the configuration.

    The widths are multiples of no tile size, and every parameter is random, so that a dropped bias
    or gain shows.
    """
    tokenizer = tokenizer or _tokenizer(family)
    shape = {"hidden_size": 36, "num_hidden_layers": 3, "num_attention_heads": 3}
    shape["hidden_dim" if family == "distilbert" else "intermediate_size"] = 150
    if family == "albert":
        shape["embedding_size"] = 20
    offset = 2 if "roberta" in family else 0
    shape["max_position_embeddings"] = 512 + offset
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, **shape | settings
    )
    tokenizer.model_max_length = config.max_position_embeddings - offset

    torch.manual_seed(seed)
    model = HEADS[head].from_config(config).eval()
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            is_gain = "norm" in name.lower() and name.endswith("weight")
            spread = parameter.shape[1] ** -0.5 if parameter.dim() == 2 else 0.05
            parameter.normal_(1.0 if is_gain else 0.0, spread)
    return model, tokenizer


def write(folder, family="bert", head="classifier", seed=0, **settings):
    """Saves what `build` gives into `folder`, and returns the folder."""
    for part in build(family, head, seed, **settings):
        part.save_pretrained(folder)
    return folder


def write_undecided(folder, texts, family="bert", **settings):
    """A classifier whose boundaries run through `texts`. A random one gives all texts one label."""
    model, tokenizer = build(family, **settings)
    output_bias = list(model.parameters())[-1]
    with torch.no_grad():
        inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        output_bias -= model(inputs.input_ids, inputs.attention_mask).logits.mean(0)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@contextlib.contextmanager
def stored_tensors(folder):
    """A checkpoint's tensors by name. Changes to them are saved."""
    path = folder / "model.safetensors"
    tensors = safetensors.torch.load(path.read_bytes())
    yield tensors
    path.write_bytes(safetensors.torch.save(tensors, {"format": "pt"}))


def amend(path, **settings):
    """Overwrites keys of a JSON file."""
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))
