"""Ways to read the model at one moment: the outline, search, statistics, problems."""
