"""Sphinx configuration. Neither the build nor its pages need a network."""

import inspect
import tomllib
from pathlib import Path

pyproject = (Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8")

project = "ouslope"
copyright = "2027, the ouslope developers"
release = version = tomllib.loads(pyproject)["project"]["version"]

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "matplotlib.sphinxext.plot_directive",
    "numpydoc",
    "sphinx-mathjax-offline",  # copies MathJax into the build
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates"]

# The docstrings give the types, in words.
autodoc_typehints = "none"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"
smartquotes = False  # they would curl the quotes of default="auto"

plot_formats = [("png", 90)]
plot_include_source = True
plot_html_show_formats = False
plot_html_show_source_link = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "ignore_pattern": r"demo\.py",
    "within_subsection_order": "FileNameSortKey",
    "backreferences_dir": "generated/backreferences",
    "doc_module": ("ouslope",),
    "reference_url": {"ouslope": None},
    "download_all_examples": False,
    "remove_config_comments": True,
    "write_computation_times": False,
}

html_theme = "pydata_sphinx_theme"
html_title = "ouslope"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_show_sourcelink = False
html_theme_options = {"navigation_with_keys": False, "show_toc_level": 2}


def skip_member(app, what, name, member, skip, options):
    """List only our own methods, as attributes have a section of the class docstring.

    Those of scikit-learn link to its manual, which an offline build cannot reach.
    """
    module = getattr(member, "__module__", None) or ""
    return skip or not (inspect.isroutine(member) and module.startswith("ouslope"))


def setup(app):
    app.connect("autodoc-skip-member", skip_member)
