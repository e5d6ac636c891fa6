"""A Ray cluster on this machine that speaks to nothing outside it."""

import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch


@contextmanager
def local_cluster(cpus):
    assert "ray" not in sys.modules, "Ray reads these settings when it is imported"
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        # Without this file Ray asks the cloud providers' metadata addresses where it is, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "USERPROFILE": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: the loopback address, and no search for another
            "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
        }
        with patch.dict(os.environ, settings):
            import ray

            ray.init(
                "local",
                num_cpus=cpus,
                num_gpus=0,
                resources={"TPU": 0},  # one that is found is looked up in the cloud's metadata
                include_dashboard=False,
                object_store_memory=200 << 20,
                _node_ip_address="127.0.0.1",
                _temp_dir=home,
            )
            try:
                yield ray
            finally:
                ray.shutdown()
