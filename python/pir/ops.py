"""A typed function for every `pd` op. The build generates them from the YAML."""

import pir.graph.passes  # noqa: F401 (gives the ops their rules)
from pir._built.functions import *  # noqa: F403
