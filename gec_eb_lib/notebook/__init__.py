"""What only notebooks use: their parameters, views and the playground."""
