"""Sources and their data."""
