"""Steps that measure a giant's period spacing, mass and radius."""
