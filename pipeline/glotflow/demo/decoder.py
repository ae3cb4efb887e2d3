"""The job that pretrains the demo's tiny BLOOM model on synthetic text."""

from functools import partial
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from glotflow.demo.grammar import SentenceGenerator
from glotflow.io.atomic import create_atomic_directory
from glotflow.models.huggingface.continuations import ScoringRequest, compute_continuation_losses
from glotflow.models.huggingface.loading import save_pretrained
from glotflow.nn.loss import Loss
from glotflow.settings.base import TrainingConfig
from glotflow.training.checkpoint import Checkpoint
from glotflow.training.trainer import train_model

LANGUAGES = ("ar", "de", "en", "ru", "tr")
SENTENCE_IDS = range(200_000, 201_500)
TRAINING = TrainingConfig(steps=250, learning_rate=0.01, warmup=20, schedule="linear", decay_after=125)
BATCH_SIZE = 16


def generate_decoder(output_directory: Path, checkpoint_directory: Path, seed: int) -> None:
    """Train a byte-level BPE tokenizer and a BLOOM model, and save them to `output_directory`."""
    generators = list(map(SentenceGenerator, LANGUAGES))
    texts = [
        f" {generator.generate_sentence(sentence_id).format_text()}"
        for sentence_id in SENTENCE_IDS
        for generator in generators
    ]
    tokenizer = _train_tokenizer(texts)
    examples = [
        ScoringRequest([tokenizer.eos_token_id, *token_ids], len(token_ids))
        for token_ids in tokenizer(texts)["input_ids"]
    ]
    torch.manual_seed(seed)
    config = transformers.BloomConfig(vocab_size=len(tokenizer), hidden_size=48, n_layer=2, n_head=4)
    model = transformers.BloomForCausalLM(config)

    def compute_loss(batch_index: int) -> Loss:
        start = batch_index * BATCH_SIZE % len(examples)
        losses = compute_continuation_losses(model, examples[start : start + BATCH_SIZE])
        return Loss(losses.sum(), len(losses))

    with Checkpoint(checkpoint_directory, seed) as checkpoint:
        train_model(
            model,
            lambda batch_index: partial(compute_loss, batch_index),
            lambda: compute_loss(-1).total.item(),
            TRAINING,
            seed,
            checkpoint,
        )
        with create_atomic_directory(output_directory) as temporary_directory:
            save_pretrained(temporary_directory, model, tokenizer)


def _train_tokenizer(texts: list[str]) -> transformers.PreTrainedTokenizerFast:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=1_000,
        special_tokens=["</s>"],
        initial_alphabet=sorted(pre_tokenizers.ByteLevel.alphabet()),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="</s>")
