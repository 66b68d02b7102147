"""The folders of the running job's configuration."""

import os

from brine_helper.tables import opts

ROOT_DIR: str = opts.get("root_dir", "/")
CONFIG_DIR: str = os.path.dirname(opts["conf_file"])
CACHE_DIR: str = os.path.dirname(opts["cachedir"])
