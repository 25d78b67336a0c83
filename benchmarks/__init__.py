"""The measurements behind the figures of the manual. See README.md."""
