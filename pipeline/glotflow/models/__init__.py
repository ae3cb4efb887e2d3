"""Model protocols, serialization, and adapters for Hugging Face models."""
