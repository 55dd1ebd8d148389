"""What all applications of an environment share. It uses no library, so it needs no environment of its own."""

import kubewright as kw
from kubewright.k8s.core import v1 as core
from kubewright.k8s.scheduling import v1 as scheduling

# The authority is made by the first `up`, and kept in the stack's vault.
authority = kw.Certificate("authority", is_ca=True)
core.ConfigMap("trusted-authority", data={"ca.crt": authority.ca})

priority = scheduling.PriorityClass(f"applications-{kw.config.stack()}", value=kw.config.get("priority", int))

kw.export("domain", kw.config.get("domain"))
kw.export("ingress_class", kw.config.get("ingress_class"))
kw.export("priority_class", priority.metadata.name)
# The key stays masked in every stack that reads it. Whoever may read this stack's vault can issue certificates.
kw.export("issuer", {"cert": authority.cert, "key": authority.key})
