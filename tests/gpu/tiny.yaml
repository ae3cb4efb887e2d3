# The stages of real.yaml for the CPU mode, with generated text and tiny models.
description: The text is generated from a toy grammar.
threads: 1
resources: {jobs_per_gpu: 4}

corpora:
  wikipedia: {format: wikipedia, train: {en: "generated:en.xml.bz2"}, held_out: 20}
  multi30k: {train: {en de: "generated:{language}.txt.gz"}, held_out: 20}

bpe:
  joint: {corpora: [multi30k], size: 300}

treebank: generated:en.mrg

parser:
  model: {size: 64, label_size: 64, dropout: 0}
  training: {steps: 200, batch_tokens: 300, learning_rate: 0.005, warmup: 20}

silver: {corpus: wikipedia, shards: 1}

rnng:
  vocabulary: {size: 150}
  model: {size: 32, dropout: 0}
  lstm: {dropout: 0, layers: 2}
  training: {steps: 150, batch_sentences: 32, learning_rate: 0.01}
  test_sentences: 20
  syntaxgym: ["generated:number_prep.json"]

translation:
  de-en:
    languages: [de, en]
    vocabulary: joint
    corpora: [multi30k]
    test: multi30k
    model: {size: 64, layers: 1, heads: 2, dropout: 0}
    supervised:
      parallel: [multi30k]
      methods: [one-way]
      starts: [random]
      training: {steps: 300, batch_tokens: 300, learning_rate: 0.005, warmup: 30}
