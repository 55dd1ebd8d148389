"""The components that the team's applications share."""

from team_components.postgres import Postgres
from team_components.web_service import Scale, WebService

__all__ = ["Postgres", "Scale", "WebService"]
