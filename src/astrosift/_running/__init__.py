"""Taking many sources through a recipe, in parallel and resumably."""
