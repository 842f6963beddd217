"""Convert a Llama-architecture model with a byte-level BPE tokenizer to GGUF.

Usage: convert_model.py MODEL_DIR OUT.gguf

It covers the SmolLM2 family with llama.cpp's `gguf` package alone, where the
general converter needs PyTorch.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal


def add_shape(out: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_vocab_size(config["vocab_size"])


def add_tokenizer(out: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    vocab = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocab, key=vocab.get)
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(out)
    out.add_add_bos_token(False)
    out.add_add_space_prefix(False)


def to_float32(tensor: LocalTensor) -> np.ndarray:
    if tensor.dtype != "BF16":
        sys.exit(f"weights are {tensor.dtype}, and only BF16 is supported")
    high_halves = tensor.mmap_bytes().view(np.uint16).astype(np.uint32)
    return (high_halves << 16).view(np.float32).reshape(tensor.shape)


def interleave(weights: np.ndarray, heads: int) -> np.ndarray:
    """Reorder each head's rows: ggml rotates adjacent pairs, Transformers two halves."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def convert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    out = gguf.GGUFWriter(target, "llama", use_temp_file=True)
    add_shape(out, config)
    add_tokenizer(out, source)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with SafetensorsLocal(source / "model.safetensors") as tensors:
        for name, tensor in tensors.items():
            weights = to_float32(tensor)
            if name.endswith("q_proj.weight"):
                weights = interleave(weights, config["num_attention_heads"])
            if name.endswith("k_proj.weight"):
                weights = interleave(weights, config["num_key_value_heads"])
            if weights.ndim > 1:
                weights = weights.astype(np.float16)
            out.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weights)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
