cores: all
rerun-incomplete: true
nolock: true # The workflow has its own lock, which is released even if the process is killed.
quiet: [host, reason]
