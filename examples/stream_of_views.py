"""Views that arrive one at a time, with the model kept on disk in between.

Each view is a strip of scikit-learn's digit images. No earlier strip is needed again.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.datasets import load_digits

import fastmvc

digits = load_digits()
strips = {f"rows {top}-{top + 1}": digits.data[:, 8 * top : 8 * top + 16] for top in (0, 2, 4, 6)}

with TemporaryDirectory() as folder:
    path = Path(folder) / "digits.fastmvc"
    for name, strip in strips.items():
        # Each turn of this loop could be another process, on another day.
        model = fastmvc.load(path) if path.exists() else fastmvc.FastMVC(10, random_state=0)
        model.add_view(strip, name).save(path)
        accuracy = fastmvc.metrics.accuracy(digits.target, model.labels_)
        print(f"after {name}: accuracy {accuracy:.3f}")

# Any of the views is enough to label a sample.
labels = model.predict({name: strips[name][:10] for name in ("rows 2-3", "rows 4-5")})
print("from two strips:", labels)
print("from all four:  ", model.labels_[:10])
