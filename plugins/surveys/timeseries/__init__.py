"""Light curves and spectra, from archives and local files."""
