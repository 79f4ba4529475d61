"""The endings that make one system's name out of another's. Any module may import them."""

RELEASED = "-released"  # after a method's name: with the options of the authors' released code
ENSEMBLE = "-ensemble"  # after a system's name: its seeds decoding together, stored under seed 0
SUFFIXES = (RELEASED, ENSEMBLE)
