"""HTTP/1.1 on asyncio and the standard `ssl`. It starts no thread of its own and keeps no state outside a `Pool`."""
