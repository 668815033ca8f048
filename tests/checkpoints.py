"""Tiny, randomly initialised encoders that train in seconds."""

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoModel, BertConfig, PreTrainedTokenizerFast, RobertaConfig

from tests.assistant import PAPERS


def tiny_checkpoint(folder, family="bert"):
    words = Tokenizer(models.WordLevel(unk_token="<unk>"))
    words.normalizer, words.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    texts = (f"{article.title} {article.abstract}" for article in PAPERS.values())
    words.train_from_iterator(
        texts, trainers.WordLevelTrainer(special_tokens=["<s>", "<pad>", "<unk>"], min_frequency=15)
    )
    words.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", unk_token="<unk>").save_pretrained(folder)
    config = {"bert": BertConfig, "roberta": RobertaConfig}[family](
        vocab_size=words.get_vocab_size(),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=64,
        pad_token_id=1,
    )
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)
