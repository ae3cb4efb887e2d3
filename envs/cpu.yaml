# Everything that glotflow needs. Install glotflow itself with pip.
name: glotflow-cpu
channels: [conda-forge]
dependencies:
  - python=3.14
  - gensim >=4.4
  - pytorch >=2.10 cpu*
  - pip
  - pip:
      - benepar==0.2.0
      - filelock
      - huggingface-hub
      - jinja2
      - lang2vec==1.1.2
      - langcodes[data]
      - matplotlib
      - numpy>=2
      - pandas>=2.2
      - peft
      - psutil
      - pyarrow
      - pydantic>=2.12
      - pyyaml
      - regex
      - requests
      - sacrebleu>=2
      - safetensors
      - scipy>=1.13
      - sentence-transformers>=6
      - sentencepiece>=0.2
      - sentencex>=1
      - snakemake~=9.27.0
      - snakemake-executor-plugin-slurm
      - tabulate
      - tenacity
      - tokenizers
      - tqdm
      - transformers>=5.17
      - typer
      - xopen
