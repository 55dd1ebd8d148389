"""Whom a connection trusts, and the client certificate that it shows."""

import os
import ssl
import sys
from pathlib import Path


def tls_context(ca: bytes | None = None, identity: bytes | None = None, *, insecure: bool = False) -> ssl.SSLContext:
    """With `ca`, only those certificates are trusted; otherwise the system's are. `identity` is a certificate and key.

    This avoids `ssl.create_default_context`, whose strict checks refuse the authorities of older EKS and MicroK8s
    clusters since Python 3.13.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif ca:
        context.load_verify_locations(cadata=ca.decode("ascii", "ignore"))
    elif sys.platform == "darwin":  # OpenSSL cannot read the keychain.
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        context.load_default_certs()
    # As in Go, a trusted certificate need not be a root: a kubeconfig may hold an intermediate authority alone.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if identity:
        _load_identity(context, identity)
    return context


def _load_identity(context: ssl.SSLContext, identity: bytes) -> None:
    """OpenSSL reads a key only from a file. Where the system can keep a file in memory, the key reaches no disk."""
    if hasattr(os, "memfd_create"):
        with open(os.memfd_create("identity"), "wb", buffering=0) as memory:
            memory.write(identity)
            context.load_cert_chain(f"/proc/self/fd/{memory.fileno()}", password="")
    else:
        from tempfile import TemporaryDirectory

        with TemporaryDirectory() as private:
            (file := Path(private, "identity.pem")).write_bytes(identity)
            context.load_cert_chain(file, password="")
