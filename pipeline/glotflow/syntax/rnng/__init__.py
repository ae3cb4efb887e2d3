"""The recurrent neural network grammar: training batched by dependency, and search over shared stacks."""
