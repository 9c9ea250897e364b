"""Write a folder that predicts without the project."""

from pathlib import Path

from earmark import written
from earmark.inputs.input import extracted
from earmark.project.references import find_model
from earmark.registry.packages import copy_package
from earmark.systems.storage import PACKAGED
from earmark.systems.table import stored_system

PREDICT_SCRIPT = '''"""Classify audio with the model in this folder: python predict.py AUDIO...

Install what it needs with: pip install -r requirements.txt
"""

import sys
from pathlib import Path

here = Path(__file__).resolve().parent
sys.path.insert(0, str(here / "code"))
sys.argv[1:1] = ["predict", "--model", str(here)]

from earmark.cli import main

main()
'''


def export_model(reference: str, folder: Path) -> None:
    written.need_empty(folder)
    package = find_model(reference).packaged
    with written.writing(folder) as draft:
        copy_package(package, draft)
        for reads in extracted(stored_system(draft / PACKAGED).inputs):
            reads.bundle(draft / PACKAGED)
        (draft / "predict.py").write_text(PREDICT_SCRIPT, encoding="utf-8")
