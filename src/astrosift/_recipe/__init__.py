"""Recipes, and the stages that they name."""
