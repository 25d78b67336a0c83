"""From labelled sources to fitted classifiers."""
