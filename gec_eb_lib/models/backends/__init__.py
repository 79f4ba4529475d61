"""The libraries that own a model's weights, vocabulary and saved format."""
