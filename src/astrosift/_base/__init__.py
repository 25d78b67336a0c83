"""What every other part needs: errors, settings and files."""
