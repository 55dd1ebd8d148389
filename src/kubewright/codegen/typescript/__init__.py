"""TypeScript: a module for each group and version, and the SDK that they build on."""
