"""From resources to a plan that every guard has seen."""
