"""Imports one of evidence's hooks as Python starts.

Python imports only the first module of this name on its path, so the next one is imported here.
"""

import os
import sys

# evidence fills in the hook's name.
__import__("%MODULE%")
sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
ours = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ModuleNotFoundError as error:
    if error.name != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, ours)
