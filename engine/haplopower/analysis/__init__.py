"""The methods applied to a real data set."""
