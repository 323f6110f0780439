project = "fastmvc"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
exclude_patterns = ["_build"]
myst_heading_anchors = 3
autodoc_member_order = "groupwise"
autodoc_typehints = "none"
napoleon_use_ivar = True


def setup(app):
    # scikit-learn adds set_*_request methods, whose docstrings refer to its own manual.
    app.connect("autodoc-skip-member", lambda _, __, name, *___: name.endswith("_request") or None)
