"""What is computed from scores and outputs: thresholds, equal precision, votes, win ratios and exposure."""
