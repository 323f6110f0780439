"""Which of a model's views each file of new samples holds."""

import warnings
from dataclasses import replace
from typing import Any

from fastmvc._cli.inputs import renamed
from fastmvc._cli.summary import Summary
from fastmvc._input.intake import Name
from fastmvc._input.markers import Marked


def paired_views(
    model: Any, views: dict[str, Marked], names: list[str] | None, summary: Summary
) -> dict[Any, Marked]:
    """The views under the model's names for them."""
    pairs = _pair_views(model, views, names)
    for name, (fitted, reason) in pairs.items():
        summary.say(f"Matched {name} to the model's view {fitted} by {reason}")
    return {fitted: views[name] for name, (fitted, _) in pairs.items()}


def _pair_views(
    model: Any, views: dict[str, Marked], names: list[str] | None
) -> dict[str, tuple[Name, str]]:
    """For each given view, the model's name for it and the evidence."""
    fitted: dict[str, Name] = {str(name): name for name in model.view_names_}
    listed = ", ".join(fitted)
    if names:
        if unknown := [name for name in renamed(views, names) if name not in fitted]:
            raise ValueError(f"--name {unknown[0]} is not one of the model's views: {listed}")
        return {own: (fitted[name], "--name") for own, name in zip(views, names, strict=True)}
    if len(views) > len(fitted):
        raise ValueError(
            f"the files hold {len(views)} views ({', '.join(views)}) and the model only "
            f"{len(fitted)} ({listed}): give fewer files, or choose with --variables"
        )

    pairs = {own: (fitted[own], "name") for own in views if own in fitted}
    free = [name for key, name in fitted.items() if key not in views]
    options = {
        own: [name for name in free if _accepts(model, name, view)]
        for own, view in views.items()
        if own not in pairs
    }
    in_order = dict(zip(views, fitted.values(), strict=False))
    if len(views) == len(fitted) and all(
        name in options[own] if own in options else name == fitted[own]
        for own, name in in_order.items()
    ):
        return {own: pairs.get(own, (name, "position")) for own, name in in_order.items()}

    while options:
        own = min(options, key=lambda key: len(options[key]))
        candidates = options.pop(own)
        if not candidates:
            raise ValueError(
                f"{own} ({views[own].shape[1]} columns) has the columns of none of the model's "
                f"unmatched views ({', '.join(map(str, free))}); --name tells what a view needs"
            )
        if len(candidates) > 1:
            raise ValueError(
                f"{own} could be the model's view {' or '.join(map(str, candidates))}: "
                "say which with --name, once for each view given"
            )
        pairs[own] = candidates[0], "its columns"
        free.remove(candidates[0])
        options = {key: [name for name in rest if name in free] for key, rest in options.items()}
    return {own: pairs[own] for own in views}


def _accepts(model: Any, name: Name, view: Marked) -> bool:
    """Whether the model takes the first row as view `name`: it knows the width and the columns."""
    try:
        # Lacking columns are reported once, for the view that is chosen.
        with warnings.catch_warnings(action="ignore"):
            model.predict({name: replace(view, data=view.data[:1], sample_ids=None)})
    except ValueError:
        return False
    return True
