"""0.1.0's `dvc.yaml` depends on this path. DVC must find it, or no stage could name the upgrade."""
