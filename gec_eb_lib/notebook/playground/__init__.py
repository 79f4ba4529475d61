"""What the playground notebook works out, and the widgets that show it."""
