"""Classifiers of red giants."""
