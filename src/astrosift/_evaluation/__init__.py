"""A model's answers set against the truth."""
