"""From a study file to a summary: scenarios, runner and store."""
