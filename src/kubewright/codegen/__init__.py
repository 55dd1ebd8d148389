"""OpenAPI and CRD schemas become one type model, which one emitter per language turns into code."""
