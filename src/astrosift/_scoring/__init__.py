"""Comparing answers with true classes."""
