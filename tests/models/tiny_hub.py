"""Tiny random models of families that have no fast path, saved as the hub would have them."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from tests.tiny import SENTENCES

CHAT = (
    "{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|done|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
SIDES = {
    f"{side}_{key}": 2 for side in ("encoder", "decoder") for key in ("layers", "attention_heads", "ffn_dim")
}
LAYERS = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "initializer_range": 0.3}
HEADS = {**LAYERS, "num_attention_heads": 4, "num_key_value_heads": 2}
SHAPES = {
    "mbart": {"d_model": 16, "init_std": 0.3, **SIDES},
    "marian": {"d_model": 16, "init_std": 0.3, "decoder_start_token_id": 1, **SIDES},
    "umt5": {
        "d_model": 16,
        "d_kv": 4,
        "d_ff": 24,
        "num_layers": 2,
        "num_heads": 2,
        "decoder_start_token_id": 1,
    },
    "gpt2": {"n_embd": 16, "n_layer": 2, "n_head": 2, "initializer_range": 0.3},
    "llama": HEADS,
    "mistral": {**HEADS, "sliding_window": 6},
    "lfm2": {**HEADS, "layer_types": ["conv", "full_attention"], "block_auto_adjust_ff_dim": False},
    "openai-gpt": {"n_embd": 16, "n_layer": 2, "n_head": 2, "initializer_range": 0.3},
}
ENCODER_DECODERS = ("mbart", "marian", "umt5")


def tokenizer_for(family):
    """Byte-level, as GPT-2's, which also has no pad and no unknown symbol."""
    specials = ["</s>", "<pad>", "en_XX", "<|turn|>", "<|done|>"]
    inner = Tokenizer(models.BPE())
    inner.pre_tokenizer, inner.decoder = (
        pre_tokenizers.ByteLevel(add_prefix_space=False),
        decoders.ByteLevel(),
    )
    options = {"special_tokens": specials, "initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}
    text = [*SENTENCES, "Correct the errors in this sentence: Corrected user assistant"]
    inner.train_from_iterator(text, trainers.BpeTrainer(vocab_size=400, show_progress=False, **options))
    marked = {"mbart": "$A </s> en_XX", "marian": "$A </s>", "umt5": "$A </s>", "mistral": "en_XX $A"}
    if family in marked:
        inner.post_processor = processors.TemplateProcessing(
            marked[family], special_tokens=[("</s>", 0), ("en_XX", 2)]
        )
    pad = {"pad_token": "<pad>"} if family in ENCODER_DECODERS else {}
    chat = {"chat_template": CHAT} if family == "llama" else {}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=inner, eos_token="</s>", **pad, **chat)


def saved(family, folder, **changes):
    tokenizer = tokenizer_for(family)
    symbols = {"vocab_size": len(tokenizer), "eos_token_id": 0, "bos_token_id": None}
    symbols |= (
        {"pad_token_id": tokenizer.pad_token_id, "forced_eos_token_id": None}
        if family in ENCODER_DECODERS
        else {}
    )
    config = transformers.AutoConfig.for_model(family, **symbols | SHAPES[family] | changes)
    auto = (
        transformers.AutoModelForSeq2SeqLM
        if family in ENCODER_DECODERS
        else transformers.AutoModelForCausalLM
    )
    torch.manual_seed(0)
    auto.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
