"""Learn a model from feeds and benign lists."""
