"""A monotone phrase-based corrector, after Junczys-Dowmunt and Grundkiewicz (2016). It is not Moses."""
