"""Each public class and function has scikit-learn's sections, and an example that runs."""

import doctest
import inspect
import re

import matplotlib.pyplot as plt
import pytest

import fastmvc
from tests.data import ESTIMATORS

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (fastmvc, fastmvc.metrics, fastmvc.ops, fastmvc.plot, fastmvc.tl)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}
METHODS = {
    method.__qualname__: method
    for estimator in ESTIMATORS
    for name, method in inspect.getmembers(estimator, inspect.isfunction)
    if not name.startswith("_") and method.__module__.startswith("fastmvc")
}
DOCUMENTED = PUBLIC | METHODS


def entries(item, title):
    """The names that a section of the docstring lists."""
    section = re.search(rf"^{title}\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(item), re.M | re.S)
    heads = re.findall(r"^\S.*?(?= : |$)", section[1] if section else "", re.M)
    return {name.strip("* ") for head in heads for name in head.split(",")}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_example_runs_as_printed(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    example = doctest.DocTestParser().get_doctest(DOCUMENTED[name].__doc__, {}, name, None, None)
    result = doctest.DocTestRunner(verbose=False).run(example)
    plt.close("all")
    assert not result.failed
    assert result.attempted or name in METHODS


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_parameters_and_the_result_are_described(name):
    item = DOCUMENTED[name]
    signature = inspect.signature(item)
    # A class that only holds a result lists its fields as attributes.
    listed = entries(item, "Parameters") or entries(item, "Attributes")
    assert listed == set(signature.parameters) - {"self"}
    assert inspect.isclass(item) or signature.return_annotation is None or entries(item, "Returns")


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_attributes_are_described(estimator):
    fitted = {name for name in dir(estimator) if name.endswith("_") and name[0] != "_"}
    assert entries(estimator, "Attributes") == fitted
