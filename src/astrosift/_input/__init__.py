"""Reading what users give: catalogues, files, names and positions."""
