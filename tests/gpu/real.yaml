# The workflow of `make test-gpu`: models of the papers' sizes, trained on real data for a few hundred steps.
description: Models of the papers' sizes, trained briefly on small corpora.
threads: 2
resources: {jobs_per_gpu: 12}

corpora:
  wikipedia:
    format: wikipedia
    train: {en: "catalog:enwiki-excerpt"}
    held_out: 300
  multi30k:
    train: {en de: "catalog:multi30k-train-{language}"}
    valid: {en de: "catalog:multi30k-valid-{language}"}
    test: {en de: "catalog:multi30k-test-{language}"}

bpe:
  joint: {corpora: [multi30k], size: 8000}

treebank:
  train: ["catalog:craft-train", "catalog:gum-train"]
  valid: catalog:gum-dev
  test: ["catalog:craft-dev", "catalog:gum-test"]

parser: # Its encoder is a character LSTM, because no pretrained encoder can be downloaded offline.
  training: {steps: 900, batch_sentences: 400, batch_tokens: 6000, warmup: 100, validate_every: 900, checkpoint_every: 900}

silver: {corpus: wikipedia, shards: 2, max_words: 80}

rnng:
  vocabulary: {size: 6000}
  model: {size: 608}
  lstm: {embedding_size: 450}
  training: {steps: 500, warmup: 20, learning_rate: 0.002, validate_every: 50, checkpoint_every: 500}
  test_sentences: 100
  syntaxgym: catalog:syntaxgym

translation: # The decoding benchmark needs a model that has learned to emit the end-of-sentence token.
  de-en:
    languages: [de, en]
    vocabulary: joint
    corpora: [multi30k]
    test: multi30k
    supervised:
      parallel: [multi30k]
      methods: [one-way]
      starts: [random]
      training:
        {steps: 900, batch_tokens: 4000, learning_rate: 0.0002, warmup: 300, validate_every: 900, checkpoint_every: 1000}
