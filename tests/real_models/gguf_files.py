"""Fetches a SmolLM2 model, and writes it as the 8-bit GGUF file that llama.cpp serves.

llama.cpp's own converter is in none of its packages, and needs PyTorch. This uses that project's `gguf` library.
"""

import json
from pathlib import Path

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from huggingface_hub import snapshot_download

_Q8 = gguf.GGMLQuantizationType.Q8_0


def convert(repository, target):
    folder = Path(snapshot_download(repository, allow_patterns=["config.json", "tokenizer*.json", "model.safetensors"]))
    config, draft = json.loads((folder / "config.json").read_text()), target.with_suffix(".draft")
    writer = gguf.GGUFWriter(draft, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with SafetensorsLocal(folder / "model.safetensors") as tensors:
        for name, tensor in tensors.items():
            weights = gguf.dequantize(tensor.mmap_bytes(), gguf.GGMLQuantizationType[tensor.dtype]).reshape(
                tensor.shape
            )
            if count := heads.get(name.split(".")[-2]):
                weights = _interleaved(weights, count)
            own_name = names.get_name(name, try_suffixes=[".weight"])
            if weights.ndim == 1:
                writer.add_tensor(own_name, weights)
            else:
                writer.add_tensor(own_name, gguf.quantize(weights, _Q8), raw_dtype=_Q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.rename(target)


def _interleaved(weights, heads):
    """Transformers rotates row i of a head with the row half a head further on, and llama.cpp with the next row."""
    rows = np.arange(len(weights)).reshape(heads, 2, -1)
    return weights[rows.transpose(0, 2, 1).ravel()]


def _add_shape(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
