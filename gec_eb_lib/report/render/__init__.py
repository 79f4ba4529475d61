"""Sets tables as text, Markdown, HTML and LaTeX, and gives figures their look."""
