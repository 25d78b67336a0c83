"""Image surveys and local images."""
