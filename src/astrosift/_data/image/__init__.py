"""Images of the sky."""
