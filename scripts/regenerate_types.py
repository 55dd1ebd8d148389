"""Regenerate the built-in type model and `kubewright.k8s` from a control plane that serves every API."""

import asyncio
import shutil
from pathlib import Path

import kubewright
from kubewright.codegen import builtin
from kubewright.codegen.cluster import served_model
from kubewright.codegen.files import write_generated
from kubewright.codegen.python.emitter import emit
from kubewright.kube.config import load_connection
from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.settings import SandboxOptions

sandbox = Sandbox.named("regenerate-types")
try:
    kubeconfig = sandbox.up(SandboxOptions(controllers=False, all_apis=True))
    model = asyncio.run(served_model(load_connection(kubeconfig, None)))
finally:
    sandbox.down()

builtin.save(model)
out = Path(kubewright.__file__).with_name("k8s")
shutil.rmtree(out, ignore_errors=True)
write_generated(out, emit(model, out, None))
print(f"{sum(len(package.kinds) for package in model.packages)} kinds in {len(model.packages)} packages")
