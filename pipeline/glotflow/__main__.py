from glotflow.cli import main

main()
