"""The `dist` dialect, and the passes that turn a sharded function into the one each rank runs.

In order: `propagation`, `reshard_insertion`, `reshard_expansion` and `localization`. What users
call is in `pir.dist`.
"""

from pir.ir.discovery import import_modules

import_modules(__name__)
