"""Pure rules: from an object to ready, pending or broken, with the reason. No I/O."""
