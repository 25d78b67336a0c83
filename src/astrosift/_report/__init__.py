"""Pages of results that open offline and can be mailed."""
