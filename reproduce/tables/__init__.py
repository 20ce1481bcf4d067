"""The experiments of "Learning Confidence Intervals for Feature Importance"."""
