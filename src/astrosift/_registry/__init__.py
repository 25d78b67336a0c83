"""Finding what plugins offer."""
