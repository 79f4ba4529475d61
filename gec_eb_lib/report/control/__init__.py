"""Checks that the paper does not make: whether a gain is more than caution, and exposure bias itself."""
