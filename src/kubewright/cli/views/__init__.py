"""Drawing plans and events: as text, as JSON, as Markdown, and live on a terminal."""
