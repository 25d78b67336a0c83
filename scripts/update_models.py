"""Give the shipped models their recipes' measurements, surveys and cards.

usage: python scripts/update_models.py [NAME...]

Nothing is trained, so this refuses a change to what a model's weights depend on.
"""

import sys

from astrosift import Model, registry

for name in sys.argv[1:] or registry().names("model"):
    path = registry().locate("model", name)
    Model.load(name).with_recipe(name).save(path, overwrite=True)
