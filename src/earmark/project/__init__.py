"""The workspace: where files go, `params.yaml`, `dvc.yaml`, git and DVC."""
