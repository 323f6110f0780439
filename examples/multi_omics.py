"""Three simulated assays in a MuData object, each made on only some of the patients.

Needs the extra `files`. Rows are matched by patient ID, so their order does not matter.
"""

import mudata
import numpy as np
import pandas as pd
from anndata import AnnData

import fastmvc

rng = np.random.default_rng(0)
subtypes = pd.Series(rng.integers(4, size=400), [f"patient-{number}" for number in range(400)])


def assay(name: str, n_features: int, coverage: float) -> AnnData:
    measured = subtypes.sample(frac=coverage, random_state=rng)
    profiles = rng.normal(0, 0.4, (4, n_features))
    values = rng.normal(profiles[measured])
    if name == "rna":
        values = rng.poisson(np.exp(1 + values)).astype(np.float32)
    features = [f"{name}-{number}" for number in range(n_features)]
    return AnnData(pd.DataFrame(values, measured.index, features))


study = mudata.MuData(
    {
        "rna": assay("rna", 200, 0.9),
        "methylation": assay("methylation", 100, 0.7),
        "protein": assay("protein", 30, 0.5),
    }
)

model = fastmvc.FastMVC(4, random_state=0).fit(study)

# `sample_ids_` gives the order of `labels_`: the union of the assays' patients.
study.obs["cluster"] = pd.Series(model.labels_, model.sample_ids_)
for name, weight in zip(model.view_names_, model.view_weights_, strict=True):
    print(f"{name}: {study[name].n_obs} patients, {model.scaling_[name]}, weight {weight:.2f}")
accuracy = fastmvc.metrics.accuracy(subtypes[study.obs_names], study.obs["cluster"])
print(f"{study.n_obs} patients in all: accuracy {accuracy:.3f}")
