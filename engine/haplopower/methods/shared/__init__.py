"""What several methods rest on: a batch's phase, and regression where a person's class may be uncertain."""
