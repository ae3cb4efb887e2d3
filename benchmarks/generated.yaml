# Measures, over three seeds on the demo's synthetic languages, whether TLM improves cross-lingual transfer
# and whether pretraining improves unsupervised translation.
#   glotflow run xlm --preset demo --configfile benchmarks/generated.yaml
xlm:
  seeds: [1, 2, 3]
  training: {steps: 3000, decay_after: 1500, validate_every: 3000}

xnli:
  models: ["model:xlm-mlm", "model:xlm-mlm-tlm"]
  training: {steps: 400}

translation:
  nl-en:
    seeds: [1, 2, 3]
    training: {steps: 1000, decay_after: 500}
    unsupervised:
      starts: [[random, random], [mlm, mlm]]
    supervised: null
