"""Cross-lingual language model pretraining (Lample & Conneau 2019)."""
