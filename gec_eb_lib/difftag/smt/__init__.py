"""A compact phrase-based system with no reordering, after Junczys-Dowmunt and Grundkiewicz (2016)."""
