import os

from sphinx_astropy.conf.v1 import *  # noqa: F403

import astrosift

project = "astrosift"
author = "The astrosift developers"
copyright = author
version = release = astrosift.__version__

extensions += ["sphinxarg.ext"]  # noqa: F405
exclude_patterns += ["papers/*"]  # noqa: F405 (included in papers.rst)
default_role = "obj"
html_title = f"astrosift {release}"
html_theme_options = {"logotext1": "astro", "logotext2": "sift", "logotext3": ":docs"}
automodapi_inheritance_diagram = False
automodsumm_included_members = ["__call__"]
plot_formats = [("png", 100)]
plot_html_show_formats = plot_html_show_source_link = False

intersphinx_mapping = {
    "python": ("https://docs.python.org/3/", None),
    "numpy": ("https://numpy.org/doc/stable/", None),
    "matplotlib": ("https://matplotlib.org/stable/", None),
    "astropy": ("https://docs.astropy.org/en/stable/", None),
    "photutils": ("https://photutils.readthedocs.io/en/stable/", None),
    "sklearn": ("https://scikit-learn.org/stable/", None),
}
# The checks must pass without a network, so only a published build links out.
if not os.environ.get("ASTROSIFT_DOCS_ONLINE"):
    intersphinx_mapping = {}
