"""The experiments of "Suboptimal Shapley Value Explanations"."""
