"""One model interface over fairseq and transformers, and beam search on it."""
