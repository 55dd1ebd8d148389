"""Regenerate the GKE type model and `kubewright.gke` from the installed google-cloud-container."""

from pathlib import Path

import kubewright
from kubewright.codegen import builtin, gke
from kubewright.codegen.model import Model
from kubewright.codegen.python.emitter import emit

model = Model((gke.derive(),))
builtin.save(model, builtin.GKE)
out = Path(kubewright.__file__).parent
files = emit(model, out, None)
for name in ("gke.py", "gke.pyi"):
    (out / name).write_text(files[name], encoding="utf-8")
print(f"{len(model.packages[0].shapes)} shapes")
