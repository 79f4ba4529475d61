"""WORD, CHAR and CHARCNN, on the modules of fairseq's LSTM."""
