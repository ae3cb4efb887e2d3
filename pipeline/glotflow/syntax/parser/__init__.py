"""The Berkeley Neural Parser (benepar): loading, training, and parsing corpora into silver trees."""
