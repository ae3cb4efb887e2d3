# glotflow run --profile slurm. See docs/cluster.md for partitions and accounts.
executor: slurm
jobs: 100
cores: 10000 # So that the login node's cores do not limit a job's threads.
local-cores: 4
retries: 3 # Each retry requests more memory, and training resumes from its checkpoint.
keep-going: true
latency-wait: 60
slurm-requeue: true
rerun-incomplete: true
nolock: true
quiet: [host, reason]
