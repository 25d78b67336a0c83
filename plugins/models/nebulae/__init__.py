"""Classifiers of nebulae."""
