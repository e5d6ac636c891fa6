"""A Ray cluster on this machine that speaks to nothing outside it."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

# Ray reads these when it is first imported.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system: the loopback address, and no search for another
os.environ["RAY_DATA_DISABLE_PROGRESS_BARS"] = "1"
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112 - at its own 15, any other process starves the workers


@contextmanager
def local_cluster(cpus):
    import ray

    assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER, "import this module before Ray"
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        # Without this file Ray asks the cloud providers' metadata addresses where it is, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        with patch.dict(os.environ, HOME=home, USERPROFILE=home):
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
