"""Logistic and linear regression where a person may belong to one of several classes, as phase uncertainty needs."""
