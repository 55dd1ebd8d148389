"""Errors meant for people: each names its place, its cause and, where there is one, the remedy."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """Where the user wrote something."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class KubewrightError(Exception):
    """A failure that is shown without a traceback."""

    def __init__(
        self, message: str, *, remedy: str | None = None, source: Source | None = None, subject: object = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.remedy = remedy
        self.source = source
        self.subject = None if subject is None else str(subject)

    @property
    def errors(self) -> list["KubewrightError"]:
        """The single errors that this one consists of."""
        return [self]

    def about(self, subject: object, source: Source | None = None) -> "KubewrightError":
        """Say what the error concerns, unless it knows already."""
        if source and source.line and self.source and not (self.source.line or self.subject):
            # A whole file is at fault, as a missing one is, so the line that names it comes first.
            self.message, self.source = f"{self.source}: {self.message}", None
        self.subject = self.subject or str(subject)
        self.source = self.source or source
        return self

    def __str__(self) -> str:
        text = ": ".join(str(part) for part in (self.source, self.subject, self.message) if part)
        return f"{text}\n  {self.remedy}" if self.remedy else text


class Problems(KubewrightError):
    """Several errors, reported together."""

    def __init__(self, errors: Iterable[KubewrightError]) -> None:
        self._errors = [single for error in errors for single in error.errors]
        super().__init__("\n".join(map(str, self._errors)))

    @property
    def errors(self) -> list[KubewrightError]:
        return self._errors

    def about(self, subject: object, source: Source | None = None) -> "Problems":
        return Problems(error.about(subject, source) for error in self.errors)


def raise_all(errors: list[KubewrightError]) -> None:
    if errors:
        raise errors[0] if len(errors) == 1 else Problems(errors)


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A remedy that lists the near matches of `word`, if it has any."""
    from difflib import get_close_matches

    matches = get_close_matches(word, sorted(set(known)), n=3)
    return f"Did you mean {' or '.join(matches)}?" if matches else None
