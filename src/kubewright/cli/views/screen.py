"""Stderr during a run: permanent lines and, on a terminal, a live board below them."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from kubewright.cli.views.tally import Tally

_FRAME_SECONDS = 0.1


class Screen:
    """A thread draws the board at a fixed rate, however many events come. A short run never loads it."""

    def __init__(self, tally: Tally, live: bool) -> None:
        self.live = live
        self.lock = threading.Lock()
        """Guards the tally and the backlog."""
        self._tally = tally
        self._backlog: list[str] = []
        self._drawing: threading.Thread | None = None
        self._stopping = threading.Event()
        self._holds = 0
        self._began: float | None = None

    def add(self, *lines: str) -> None:
        """Print permanent lines, if any. Also start the board once there is something to draw."""
        with self.lock:
            self._backlog += lines
        if self._holds or self._drawing:
            return
        self._flush()
        if self.live and self._tally.active:
            self._stopping.clear()
            self._drawing = threading.Thread(target=self._draw, daemon=True)
            self._drawing.start()

    def stop(self) -> None:
        if self._drawing:
            self._stopping.set()
            self._drawing.join()
            self._drawing = None
        self._flush()

    @contextmanager
    def cleared(self) -> Iterator[None]:
        self._holds += 1
        if self._holds == 1:
            self.stop()
        try:
            yield
        finally:
            self._holds -= 1
            self.add()

    def _flush(self) -> None:
        if text := self._take_backlog():
            click.echo(text.encode(), nl=False, err=True)

    def _take_backlog(self) -> str:
        with self.lock:
            lines, self._backlog = self._backlog, []
        return "".join(f"{line}\n" for line in lines)

    def _draw(self) -> None:
        began = self._began = self._began or time.monotonic()
        if self._stopping.wait(_FRAME_SECONDS):
            return
        from kubewright.cli.views.board import Board

        with Board() as board:
            while not self._stopping.is_set():
                with self.lock:
                    board.compose(self._tally, time.monotonic() - began)
                board.draw(above=self._take_backlog())
                self._stopping.wait(_FRAME_SECONDS)
