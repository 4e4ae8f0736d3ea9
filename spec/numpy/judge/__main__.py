"""Repeats each call that Ruby describes on NumPy, and says how Belay's outcome differs. judge.rb is the other end."""

import importlib
import json
import sys
import warnings
from pathlib import Path

import numpy as np
from complex import for_complex
from verdict import objection

# Each file of calls has a module of references with the same name.
FAMILIES = [importlib.import_module(path.stem) for path in sorted(Path(__file__).parents[1].glob("calls/*.rb"))]
REFERENCES = {name: reference for family in FAMILIES for name, reference in family.REFERENCES.items()}

warnings.simplefilter("ignore")
np.seterr(all="ignore")
np.set_printoptions(threshold=60, linewidth=120, floatmode="unique")

print(json.dumps(list(REFERENCES)), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    reference = REFERENCES[request["name"]]
    if request["complex"] and "complex" in json.dumps([request["arguments"], request["options"]]):
        reference = for_complex(request["name"], reference)
    print(json.dumps(objection(reference, request)), flush=True)
