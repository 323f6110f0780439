import re

project = "fastmvc"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
exclude_patterns = ["_build"]
myst_heading_anchors = 3
autodoc_member_order = "groupwise"
autodoc_typehints = "none"
napoleon_use_ivar = True


def setup(app):
    # The docstrings of scikit-learn's routing methods refer to its own manual.
    def skip(_app, _what, name, *_):
        return name.endswith(("_request", "_routing")) or None

    # A page keeps its Sphinx directives in `<!-- rst ... -->` comments, which GitHub hides.
    def uncomment(_app, _name, source):
        source[0] = re.sub(r"(?s)<!-- rst\n(.*?)-->", r"```{eval-rst}\n\1```", source[0])

    app.connect("autodoc-skip-member", skip)
    app.connect("source-read", uncomment)
